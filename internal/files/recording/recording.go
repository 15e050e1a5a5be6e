// Package recording keeps the results of a real run's fences, so that a program
// whose control flow depends on its data can be simulated. Results do not depend
// on the number of ranks, so one small run serves for every size of job.
//
// A file is a first line with the format's version, and then records. Each is a
// number and a length of 8 bytes, the data, and a CRC-32 of all three, in little
// endian. Fences count from 1. The last record has the number 0, and holds the
// program's arguments.
package recording

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
)

const (
	magic     = "celerity fences "
	firstLine = magic + "1\n"
	headBytes = 16
	sumBytes  = 4
	// maxArguments is more than any system passes to a program, even once it is quoted.
	maxArguments = 32 << 20
)

// A Writer makes a file, which appears only if Commit is called. It is safe for
// concurrent use.
type Writer struct {
	path, target string // as the user gave it, and with its links followed
	file         *os.File

	mu  sync.Mutex
	out *bufio.Writer // remembers its first error
}

// Create starts a file.
func Create(path string) (*Writer, error) {
	target, err := atomicfile.Resolve(path)
	if err != nil {
		return nil, atomicfile.Explain(path, err)
	}
	draft := atomicfile.NewDraft(filepath.Dir(target))
	f, err := atomicfile.Create(draft, 0, []byte(firstLine))
	if err != nil {
		atomicfile.Discard(draft)
		return nil, atomicfile.Explain(path, err)
	}
	return &Writer{path: path, target: target, file: f, out: bufio.NewWriter(f)}, nil
}

func head(number, length int) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(number)), uint64(length))
}

func checksum(number int, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(head(number, len(data))), crc32.IEEETable, data)
}

// Add appends the result of a fence.
func (w *Writer) Add(fence int, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.out.Write(head(fence, len(data)))
	_, _ = w.out.Write(data)
	return atomicfile.Explain(w.path, binary.Write(w.out, binary.LittleEndian, checksum(fence, data)))
}

// Commit completes the file.
func (w *Writer) Commit(arguments string) error {
	if err := cmp.Or(w.Add(0, []byte(arguments)), atomicfile.Explain(w.path, cmp.Or(w.out.Flush(), atomicfile.Finish(w.file)))); err != nil {
		return err
	}
	return atomicfile.Explain(w.path, atomicfile.Commit(w.file.Name(), w.target))
}

// Discard removes what has not been committed.
func (w *Writer) Discard() {
	w.file.Close()
	atomicfile.Discard(w.file.Name())
}

// A Reader finds results in a file.
type Reader struct {
	Arguments string // of the run that was recorded

	file    *os.File
	records map[int]record
}

type record struct{ offset, length int64 }

// Open checks that a file is complete.
func Open(path string) (*Reader, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe could hang
		return nil, fmt.Errorf("%s: it is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: f, records: map[int]record{}}
	if err := r.index(); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

var errDamaged = errors.New("the recording is cut short or damaged; record the run again")

func (r *Reader) index() error {
	size, err := r.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	line := make([]byte, len(firstLine))
	_, _ = r.file.ReadAt(line, 0) // a line that cannot be read matches nothing
	if !strings.HasPrefix(string(line), magic) {
		return errors.New("it is not a recording, such as CELERITY_RECORD writes")
	} else if string(line) != firstLine {
		return errors.New("the recording is damaged, or from a later release; record the run again")
	}
	for at, h := int64(len(line)), make([]byte, headBytes); ; {
		_, err := r.file.ReadAt(h, at)
		number, length := int(binary.LittleEndian.Uint64(h)), int64(binary.LittleEndian.Uint64(h[8:]))
		at += headBytes
		if err != nil || length < 0 || length > size-at-sumBytes {
			return errDamaged
		}
		if _, again := r.records[number]; again || number == 0 && length > maxArguments {
			return errDamaged
		}
		r.records[number] = record{at, length}
		at += length + sumBytes
		if number == 0 {
			arguments := make([]byte, length)
			err := r.read(0, arguments)
			r.Arguments = string(arguments)
			return err
		}
	}
}

// Read fills data with the result of a fence.
func (r *Reader) Read(fence int, data []byte) error {
	const advice = "record a run of this program with the same arguments and inputs"
	switch found, ok := r.records[fence]; {
	case !ok:
		return fmt.Errorf("%s has no result for the program's fence %d; %s", r.file.Name(), fence, advice)
	case found.length != int64(len(data)):
		return fmt.Errorf("the program's fence %d has %d bytes, and that of %s has %d; %s", fence, len(data), r.file.Name(), found.length, advice)
	}
	if err := r.read(fence, data); err != nil {
		return fmt.Errorf("%s: %w", r.file.Name(), err)
	}
	return nil
}

func (r *Reader) read(number int, data []byte) error {
	in := io.NewSectionReader(r.file, r.records[number].offset, int64(len(data))+sumBytes)
	var sum uint32
	if _, err := io.ReadFull(in, data); err != nil {
		return err
	}
	if binary.Read(in, binary.LittleEndian, &sum) != nil || sum != checksum(number, data) {
		return errDamaged
	}
	return nil
}

// Close releases the file.
func (r *Reader) Close() error { return r.file.Close() }
