package submit

import (
	"context"
	"errors"
	"strings"

	"github.com/celerity-go/celerity/internal/base/callsite"
)

// ErrEnded is the cause with which a rank's context is cancelled if nothing has failed.
var ErrEnded = errors.New("the run has ended, and its queue is closed")

// End submits the epoch that ends the program. If the stream is lent, it first waits for
// the call that is under way.
func (s *Stream) End() {
	if g := &s.goroutines; g.lent {
		g.ending.Store(true)
		g.turn.Lock()
		defer g.turn.Unlock()
	}
	if s.refused.Load() == nil { // or else the run is about to fail, and must not succeed first
		s.epoch(0, true)
	}
}

// Refuse ends the run with an error that a library has found in its caller's use of it.
// Any goroutine may call it. Only one that may submit waits for the saves first: a task
// that did so might be holding them up.
func (s *Stream) Refuse(err error) {
	g := &s.goroutines
	s.refused.CompareAndSwap(nil, &err)
	g.ending.Store(true)
	s.Roused.Ring()
	if _, inTask := g.caller(); inTask || s.DryRun || !g.lent && callsite.Goroutine() != g.program {
		s.Fail(err)
		return
	}
	s.FailAfterSaves(*s.refused.Load())
}

// Ending reports whether a stream that is lent takes no more calls. Any goroutine may call it.
func (s *Stream) Ending() bool { return s.goroutines.ending.Load() }

// whyClosed returns the error for a call that enter has turned away. Any goroutine may call it.
func (s *Stream) whyClosed() error {
	if s.Failed() {
		return s.Recognise(context.Cause(s.Context))
	}
	if refused := s.refused.Load(); refused != nil {
		return *refused
	}
	return ErrEnded
}

// warnIfEnded tells of a submit that comes too late, since that returns no error, and the
// run has returned its own.
func (s *Stream) warnIfEnded() {
	if s.whyClosed() == ErrEnded {
		s.warnOnce("a task is submitted after the end of its run, and does nothing", "at", s.usersCall().String())
	}
}

// Recognise makes a verdict match the error that Refuse was given, if it has that error's
// text. Only the text travels between processes, and the rank that is quickest to fail
// need not be this one. Any goroutine may call it.
func (s *Stream) Recognise(verdict error) error {
	own := s.refused.Load()
	if own == nil || verdict == nil || errors.Is(verdict, *own) || !strings.Contains(verdict.Error(), (*own).Error()) {
		return verdict
	}
	return recognised{verdict, *own}
}

type recognised struct {
	error
	own error
}

func (r recognised) Unwrap() []error { return []error{r.error, r.own} }
