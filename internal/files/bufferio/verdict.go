package bufferio

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/celerity-go/celerity/celerity"
)

// A Verdict is an error that every rank has been told alike. The run goes on.
// Any other error from this package means that the run has failed.
type Verdict struct {
	Text     string
	NotExist bool
}

func (v *Verdict) Error() string { return v.Text }

// Is lets callers test for a missing file.
func (v *Verdict) Is(target error) bool { return v.NotExist && target == fs.ErrNotExist }

func verdictOf(err error) *Verdict {
	if err == nil {
		return nil
	}
	return &Verdict{err.Error(), errors.Is(err, fs.ErrNotExist)}
}

type decision[V any] struct {
	Value   V
	Verdict *Verdict
}

// Decide calls judge on rank 0, after the file tasks submitted so far, and
// gives every rank its answer, which travels as JSON. An error of judge becomes
// a *Verdict. A dry run has no rank 0, so there the caller judges.
func Decide[V any](q Call, judge func() (V, error)) (V, error) {
	message, err := broadcast(q, func() ([]byte, error) {
		value, err := judge()
		return json.Marshal(decision[V]{value, verdictOf(err)})
	})
	var d decision[V]
	if err == nil {
		err = json.Unmarshal(message, &d)
	}
	if d.Verdict != nil {
		err = d.Verdict
	}
	return d.Value, err
}

// broadcast gives every rank the bytes, at least one, that rank 0 composes.
func broadcast(q Call, compose func() ([]byte, error)) ([]byte, error) {
	var message []byte // on rank 0
	length, err := fetch(q, 1, func(out []int) (err error) {
		message, err = compose()
		out[0] = len(message)
		return err
	})
	if errors.Is(err, celerity.ErrDryRun) {
		return compose()
	} else if err != nil {
		return nil, err
	}
	return fetch(q, length[0], func(out []byte) error {
		copy(out, message)
		return nil
	})
}

func fetch[V any](q Call, n int, fill func([]V) error) ([]V, error) {
	values := produce(q, n, fill)
	defer values.Free()
	return celerity.Fence(q.Queue, values).Wait()
}

// A line is a string in a form that a buffer can hold. No path is longer.
type line [4096]byte

func lineOf(text string) (l line) {
	copy(l[:], text)
	return l
}

func (l *line) String() string { return string(bytes.TrimRight(l[:], "\x00")) }

// Cause strips the operation and the path from an error of package os, for a
// message that names the file itself, and by the name that the user knows.
func Cause(err error) error {
	switch e := err.(type) {
	case *fs.PathError:
		return e.Err
	case *os.LinkError:
		return e.Err
	}
	return err
}
