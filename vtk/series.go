// Package vtk writes time series for ParaView and VisIt, in VTK's XML formats.
//
// A series is a folder with one file for each frame, such as frame-000012.vti, and
// the index series.pvd, which is the file to open in ParaView. [Open] it before the
// time loop, and call [Series.Write] as often as you like within it.
//
// Frames are written beside the time loop. Each rank writes only its own part, so
// the folder must be on a file system that all ranks share, and the bytes are the
// same on any split. A frame is listed only once it is whole, so after a kill or a
// full disk all that the index lists still opens.
package vtk

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/output"
)

// A Series is a folder that a run adds frames to. It needs no closing.
type Series struct {
	q      *celerity.Queue
	frames *output.Series
	folder *folder
}

// A Dataset is what a frame shows, such as an [Image].
type Dataset interface {
	// describe writes the dataset's XML, and adds its arrays.
	describe(d *document) error
}

// Open prepares a series in a folder, which it makes if need be. Every rank must call
// it alike, and gets the same error, after which the run can go on.
//
// If the folder holds another run's series, the error wraps [output.ErrUsed], unless
// the options have [output.Resume] or [output.Replace].
func Open(q *celerity.Queue, dir string, options ...output.Option) (*Series, error) {
	q.Helper()
	f := &folder{dir: dir}
	frames, err := output.Open(q, f.indexPath(), output.Format{Name: "vtk.Open", Prepare: f.prepare, Times: f.readIndex}, options...)
	if err != nil {
		return nil, err
	}
	return &Series{q, frames, f}, nil
}

// Write adds a frame with the buffers as they are after the tasks submitted so far.
// Its time must be later than that of the frame before.
//
// Write is a submit: it returns at once, and a failure ends the run. The frame is
// whole at the latest by the next Barrier or the end of the run.
func (s *Series) Write(time float64, data Dataset) {
	s.q.Helper()
	d := &document{time: time, free: func() {}}
	defer func() { d.free() }()
	s.frames.Add(time, func(frame int) (output.Save, error) {
		if err := d.compose(data); err != nil {
			return output.Save{}, err
		}
		name := fmt.Sprintf(frameName, frame, d.extension)
		return output.Save{
			Name: "vtk.Write", Path: filepath.Join(s.folder.dir, name), Arrays: d.arrays,
			Begin: func(f *os.File) (int64, error) {
				if err := s.folder.cut(frame); err != nil {
					return 0, err
				}
				return d.write(f)
			},
			Commit: func(*os.File) error { return s.folder.list(entry{time, name}) },
		}, nil
	})
}
