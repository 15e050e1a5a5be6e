package output

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/bufferio"
)

// ErrUsed is the error, wrapped, when a fresh run would write over what it finds.
var ErrUsed = errors.New("it holds the output of another run")

// An Option says what becomes of the frames that a series has already. With none,
// a series that has any is refused.
type Option struct{ apply func(*start) }

type start struct {
	time            float64
	resume, replace bool
	fresh           bool // the run resumes nothing
}

// Resume goes on with a series from the time that the run has reached, such as that of
// its checkpoint. Frames of later times are dropped when the first new one is written.
// If there is no series, one is begun.
//
// A program can pass its time whether it has found a checkpoint or not: the run counts as
// a fresh one if its latest call of checkpoint.Resume has failed. If there has been
// no such call, it does so at the time 0.
func Resume(time float64) Option { return Option{func(s *start) { s.time, s.resume = time, true }} }

// Replace lets a fresh run write over another's series, which is removed when the first
// new frame is written. It has no effect on a run that resumes.
func Replace() Option { return Option{func(s *start) { s.replace = true }} }

// A Format tells [Open] how to find the frames of a series. Its functions run on rank 0.
type Format struct {
	// Name is what errors and traces call the tasks, such as "vtk.Open".
	Name string
	// Prepare, unless it is nil, runs first, and may make a folder. If it finds something in
	// the way that [Replace] would remove, it returns an error that wraps [ErrUsed].
	Prepare func() error
	// Times returns the times of the finished frames that a file lists.
	Times func(f *os.File, size int64) ([]float64, error)
}

// A Series numbers the frames of a run, and keeps it from spoiling those of another.
type Series struct {
	q      *celerity.Queue
	path   string
	frames int     // how many come before the next
	last   float64 // the time of the last of those
	added  bool    // this run has added one

	// Size is that of the file when rank 0 last looked, or anySize. Only its tasks use it.
	size int64
}

const anySize = -1

// A finding is what rank 0 tells the others of a series.
type finding struct {
	Frames int
	Last   float64
	Used   string // the text of an error that wraps ErrUsed
}

// Open prepares to add frames to the series that the file at path holds or lists. It waits
// for earlier saves, and changes no frame. Every rank must call it alike, and gets the same
// result or error, after which the run can go on. In a dry run it finds no series.
func Open(q *celerity.Queue, path string, format Format, options ...Option) (*Series, error) {
	q.Helper()
	var how start
	for _, o := range options {
		if o.apply != nil {
			o.apply(&how)
		}
	}
	if math.IsNaN(how.time) {
		return nil, fmt.Errorf("cannot resume %s from the time NaN", path)
	}
	s, call := &Series{q: q, path: path}, bufferio.NewCall(q, format.Name)
	how.fresh = how.time == 0
	if restored := bufferio.Restored(call).Load(); restored != nil {
		how.fresh = !how.resume || !*restored
	}
	found, err := bufferio.Decide(call, func() (finding, error) {
		if q.DryRun() {
			return finding{}, nil
		}
		found, err := s.find(format, how)
		if errors.Is(err, ErrUsed) {
			return finding{Used: err.Error()}, nil
		}
		return found, err
	})
	if found.Used != "" {
		advice := ": go on with output.Resume, choose"
		if how.resume {
			advice = ", and this one starts afresh, from no checkpoint: choose"
		}
		err = usedError(found.Used + advice + " another place, or pass output.Replace()")
	}
	if err != nil {
		return nil, err
	}
	s.frames, s.last = found.Frames, found.Last
	return s, nil
}

type usedError string

func (e usedError) Error() string { return string(e) }
func (usedError) Unwrap() error   { return ErrUsed }

func (s *Series) find(format Format, how start) (finding, error) {
	fresh, replace := how.fresh, how.fresh && how.replace
	if format.Prepare != nil {
		err := format.Prepare()
		switch used := errors.Is(err, ErrUsed); {
		case used && !fresh: // no option would help, so the error is not to match ErrUsed
			return finding{}, fmt.Errorf("cannot go on with %s: %s", s.path, err.Error())
		case err != nil && !(used && replace):
			return finding{}, atomicfile.Explain(s.path, err)
		}
	}
	if err := atomicfile.Check(s.path); err != nil || replace {
		s.size = anySize
		return finding{}, err
	}
	times, err := s.read(format)
	switch {
	case fresh && s.size > 0 && (err != nil || len(times) > 0):
		return finding{}, atomicfile.Explain(s.path, ErrUsed)
	case err != nil:
		return finding{}, fmt.Errorf("cannot go on with %s: %w", s.path, bufferio.Cause(err))
	}
	var found finding
	for _, t := range times {
		if t <= how.time {
			found.Frames, found.Last = found.Frames+1, t
		}
	}
	return found, nil
}

// read returns the times of the frames. A file that is missing or empty has none.
func (s *Series) read(format Format) ([]float64, error) {
	f, size, err := bufferio.Open(s.path)
	s.size = size
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if size == 0 {
		return nil, nil
	}
	times, err := format.Times(f, size)
	for i := 0; err == nil && i < len(times); i++ {
		if !isFinite(times[i]) || i > 0 && times[i] <= times[i-1] {
			err = fmt.Errorf("the times of its frames do not rise: frame %d has %v", i, times[i])
		}
	}
	return times, err
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Add submits the save that describe returns for the next frame. Describe is told the frame's
// number, from 0, and its save must drop any older frames from that number on.
//
// Times must rise from frame to frame, but a resumed run may write the frame that it starts
// from once more. A wrong time, or an error of describe, ends the run.
func (s *Series) Add(time float64, describe func(frame int) (Save, error)) {
	s.q.Helper()
	frame, err := s.number(time)
	var save Save
	if err == nil {
		save, err = describe(frame)
	}
	if err != nil {
		s.q.Fail(atomicfile.Explain(s.path, err))
		return
	}
	s.frames, s.last, s.added = frame+1, time, true
	s.guard(save).Submit(s.q)
}

func (s *Series) number(time float64) (int, error) {
	switch {
	case !isFinite(time):
		return 0, fmt.Errorf("a frame cannot have the time %v", time)
	case s.frames == 0 || time > s.last:
		return s.frames, nil
	case time == s.last && !s.added:
		return s.frames - 1, nil
	}
	return 0, fmt.Errorf("each frame needs a later time than the one before, and %v follows %v", time, s.last)
}

// guard makes a save fail if something else has written to the series, such as a second
// job that was started before this one had a frame.
func (s *Series) guard(save Save) Save {
	begin, commit := save.Begin, save.Commit
	save.Begin = func(f *os.File) (int64, error) {
		if s.size != anySize && s.size != sizeOf(s.path) {
			return 0, fmt.Errorf("%s has changed since this run last saw it; a series serves one job at a time", s.path)
		}
		if begin == nil {
			return 0, nil
		}
		return begin(f)
	}
	save.Commit = func(f *os.File) (err error) {
		if commit != nil {
			err = commit(f)
		}
		s.size = sizeOf(s.path)
		return err
	}
	return save
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
