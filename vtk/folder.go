package vtk

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/celerity-go/celerity/output"
)

const (
	indexName = "series.pvd"
	frameName = "frame-%06d.%s" // of a number and an extension
)

var framePattern = regexp.MustCompile(`^frame-([0-9]{6}|[1-9][0-9]{6,8})\.vt[a-z]$`)

// frameNumber returns the number in the name of a frame's file, or -1 for any other name.
func frameNumber(name string) int {
	match := framePattern.FindStringSubmatch(name)
	if match == nil {
		return -1
	}
	number, _ := strconv.Atoi(match[1])
	return number
}

// A folder is what rank 0 knows of a series on the disk. Only its tasks use it.
type folder struct {
	dir   string
	lines [][]byte // of the index, one for each frame
	begun bool     // this run has begun a frame
}

// An entry is a frame in the index.
type entry struct {
	Time float64 `xml:"timestep,attr"`
	File string  `xml:"file,attr"`
}

func (e entry) line() []byte {
	return fmt.Appendf(nil, "    <DataSet timestep=\"%v\" part=\"0\" file=\"%s\"/>\n", e.Time, e.File)
}

func (f *folder) indexPath() string { return filepath.Join(f.dir, indexName) }

// prepare makes the folder. A run writes an index before its first frame, so frames
// without one are some that a user has kept.
func (f *folder) prepare() error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	if info, err := os.Stat(f.indexPath()); err == nil && info.Size() > 0 {
		return nil
	}
	names, err := f.framesFrom(0)
	if len(names) > 0 {
		return fmt.Errorf("the index is missing or empty, but the folder has %s, so %w", names[0], output.ErrUsed)
	}
	return err
}

// framesFrom returns the names of the frames' files from a number on, listed or not.
func (f *folder) framesFrom(first int) (names []string, err error) {
	files, err := os.ReadDir(f.dir)
	for _, file := range files {
		if frameNumber(file.Name()) >= first {
			names = append(names, file.Name())
		}
	}
	return names, err
}

func (f *folder) readIndex(file *os.File, _ int64) ([]float64, error) {
	var index struct {
		XMLName xml.Name `xml:"VTKFile"`
		Type    string   `xml:"type,attr"`
		Entries []entry  `xml:"Collection>DataSet"`
	}
	if err := xml.NewDecoder(file).Decode(&index); err != nil {
		return nil, fmt.Errorf("it is not an index of VTK files, in XML and UTF-8: %w", err)
	}
	if index.Type != "Collection" {
		return nil, errors.New("it is a VTK file, but not an index")
	}
	var times []float64
	for i, e := range index.Entries {
		if frameNumber(e.File) != i {
			return nil, fmt.Errorf("it lists %.80q in the place of frame %d", e.File, i)
		}
		times, f.lines = append(times, e.Time), append(f.lines, e.line())
	}
	return times, nil
}

// cut removes an earlier run's frames from a number on, before this run's first. They leave
// the index first, so that it never lists a file that is gone.
func (f *folder) cut(first int) error {
	if f.begun {
		return nil
	}
	f.begun, f.lines = true, f.lines[:first]
	if err := f.writeIndex(); err != nil {
		return err
	}
	names, err := f.framesFrom(first)
	for _, name := range names {
		if err := os.Remove(filepath.Join(f.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing %s: %w", name, err)
		}
	}
	return err
}

// list adds a finished frame to the index.
func (f *folder) list(e entry) error {
	f.lines = append(f.lines, e.line())
	return f.writeIndex()
}

func (f *folder) writeIndex() error {
	text := []byte(declaration + "<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n")
	for _, line := range f.lines {
		text = append(text, line...)
	}
	return output.WriteFile(f.indexPath(), append(text, "  </Collection>\n</VTKFile>\n"...))
}
