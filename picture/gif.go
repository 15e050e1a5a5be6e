package picture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/output"
)

// A GIF file is a head, some blocks, and a trailer of one byte, after which readers
// look no further. Each of our frames starts with a comment that has its time.
const (
	headBytes      = 13
	extensionStart = 0x21
	commentLabel   = 0xfe
	imageStart     = 0x2c
	trailer        = 0x3b
	endlessLoop    = "\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
	timeComment    = "time "
	frameDelay     = 5 // hundredths of a second
)

// A GIF is an animation that a run adds frames to. It needs no closing, and keeps no frame in
// memory. The file plays all finished frames at any moment, also after a kill or a full disk.
type GIF struct {
	q      *celerity.Queue
	path   string
	frames *output.Series

	// Only rank 0's tasks use these.
	head []byte
	ends []int64 // where each frame of an earlier run ends; nil once this run has added one
	end  int64   // where the trailer is
}

// OpenGIF prepares an animation, whose file appears with its first frame. Every rank must
// call it alike, and gets the same error, after which the run can go on.
//
// If the file exists, the error wraps [output.ErrUsed], unless the options have
// [output.Resume] or [output.Replace].
func OpenGIF(q *celerity.Queue, path string, options ...output.Option) (*GIF, error) {
	q.Helper()
	g := &GIF{q: q, path: path}
	var err error
	g.frames, err = output.Open(q, path, output.Format{Name: "picture.OpenGIF", Times: g.readTimes}, options...)
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Add adds a picture of a field, as it is after the tasks submitted so far, to an animation.
// Its time must be later than that of the frame before, and is shown above it. Without
// [Range], each frame has a colour bar of its own.
//
// Add is a submit: it returns at once, and a failure ends the run. The frame is whole at
// the latest by the next Barrier or the end of the run.
func Add[T buffer.Number](g *GIF, time float64, field buffer.Of[T], options ...Option) {
	g.q.Helper()
	s, err := shrink(g.q, field, options)
	g.frames.Add(time, func(frame int) (output.Save, error) {
		save := output.Save{Name: "picture.Add", Path: g.path, Append: frame > 0}
		var size int64
		save.Begin = func(f *os.File) (int64, error) {
			head, blocks, err := encodeFrame(s, time)
			if err != nil {
				return 0, err
			} else if frame == 0 {
				return 0, g.create(f, head, blocks)
			}
			size = int64(len(blocks))
			return 0, g.extend(f, frame, head, blocks)
		}
		if frame > 0 {
			save.Commit = func(f *os.File) error {
				_, err := f.WriteAt([]byte{extensionStart}, g.end)
				g.end += size
				return err
			}
		}
		return save, err
	})
}

// encodeFrame returns the head of a file for a frame, and the frame's blocks.
func encodeFrame(s *sketch, time float64) (head, blocks []byte, err error) {
	still, err := encode(s.draw(fmt.Sprintf("time %.8g", time)), ".gif")
	if err != nil {
		return nil, nil, err
	}
	comment := fmt.Sprint(timeComment, time)
	blocks = slices.Concat([]byte{extensionStart, commentLabel, byte(len(comment))}, []byte(comment), []byte{0}, still[headBytes:len(still)-1])
	return bytes.Clone(still[:headBytes]), blocks, nil
}

func (g *GIF) create(f *os.File, head, blocks []byte) error {
	content := slices.Concat(head, []byte(endlessLoop), blocks, []byte{trailer})
	g.head, g.ends, g.end = head, nil, int64(len(content)-1)
	_, err := f.Write(content)
	return err
}

// extend writes all of a frame but its first byte behind the trailer. Putting that byte in
// the place of the trailer then adds the frame at one stroke.
func (g *GIF) extend(f *os.File, frame int, head, blocks []byte) error {
	if !bytes.Equal(head, g.head) {
		return errors.New("its frames have another size than this one: they must show fields of the same shape")
	}
	if g.ends != nil {
		g.end, g.ends = g.ends[frame-1], nil
		if _, err := f.WriteAt([]byte{trailer}, g.end); err != nil {
			return err
		}
		if err := f.Sync(); err != nil {
			return err
		}
	}
	if err := f.Truncate(g.end + 1); err != nil {
		return err
	}
	_, err := f.WriteAt(append(blocks[1:], trailer), g.end+1)
	return err
}

var errForeign = errors.New("it is cut short, or not an animation that package picture has written")

func (g *GIF) readTimes(f *os.File, _ int64) (times []float64, err error) {
	r := &blockReader{source: bufio.NewReader(f)}
	g.head = bytes.Clone(r.next(headBytes))
	if string(g.head[:6]) != "GIF89a" || string(r.next(len(endlessLoop))) != endlessLoop {
		return nil, errForeign
	}
	for r.err == nil {
		switch r.next(1)[0] {
		case extensionStart:
			label := r.next(1)[0]
			if text, ok := strings.CutPrefix(r.pieces(), timeComment); ok && label == commentLabel {
				time, err := strconv.ParseFloat(text, 64)
				if err != nil {
					return nil, errForeign
				}
				times = append(times, time)
			}
		case imageStart:
			flags := r.next(9)[8]
			r.next(3<<(flags&7+1) + 1) // the frame's own palette, and the size of its codes
			r.pieces()
			if g.ends = append(g.ends, r.offset); len(g.ends) != len(times) {
				return nil, errForeign
			}
		case trailer:
			if len(times) > 0 && len(times) == len(g.ends) {
				return times, nil
			}
			return nil, errForeign
		default:
			return nil, errForeign
		}
	}
	return nil, errForeign
}

// A blockReader reads a GIF file. After an error it gives only zeros.
type blockReader struct {
	source *bufio.Reader
	room   [1024]byte
	offset int64
	err    error
}

// next returns some bytes, which are valid until the next call.
func (r *blockReader) next(n int) []byte {
	if r.err == nil {
		_, r.err = io.ReadFull(r.source, r.room[:n])
	}
	if r.err != nil {
		clear(r.room[:n])
	}
	r.offset += int64(n)
	return r.room[:n]
}

// pieces reads the pieces of a block's data, and returns the first.
func (r *blockReader) pieces() (first string) {
	for size := r.next(1)[0]; size > 0; size = r.next(1)[0] {
		if piece := r.next(int(size)); first == "" {
			first = string(piece)
		}
	}
	return first
}
