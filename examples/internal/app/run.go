package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
)

var (
	// ErrFinished, returned by a step, ends the loop after that step without an error.
	ErrFinished = errors.New("the loop has finished")
	// ErrStopped is what [Run.Loop] wraps when the job is told to stop.
	ErrStopped = errors.New("stopped by a signal")
)

// A Run is one rank's share of a program: its clock, and what it has found.
type Run struct {
	app *App
	q   *celerity.Queue

	reached  int // the first step that has not run
	ran      int // how many steps elapsed covers
	elapsed  time.Duration
	saving   bool // tasks write the file of -out
	fields   []field
	findings []string
}

type field struct {
	name  string
	value any
}

func (r *Run) run(program func(*celerity.Queue, *Run) error) error {
	if r.writes() {
		if err := r.app.checkOutputs(); err != nil {
			return err
		}
	}
	switch err, dir := program(r.q, r), r.app.checkpoints.dir; {
	case errors.Is(err, ErrStopped) && dir != "":
		r.Set("stopped", true)
		r.Say("Stopped after step %d. Add -resume to go on from %s.", r.reached, dir)
	case err != nil && !errors.Is(err, celerity.ErrDryRun):
		return err
	}
	// Asking about a file waits until it is whole, which it must be before the summary
	// says that all is well. A barrier would make the output count as part of the loop.
	if r.saving {
		if _, err := npy.Shape(r.q, r.app.Out); err != nil {
			return err
		}
	}
	if err := context.Cause(r.q.Context()); err != nil || !r.speaks() {
		return err
	}
	if r.app.json {
		return r.printJSON()
	}
	return r.printText()
}

func (r *Run) speaks() bool { return r.q.Rank() == 0 }

func (r *Run) writes() bool { return r.speaks() && !r.q.DryRun() }

// Loop calls step for each of the steps [from, to), and times them between two
// barriers. A kernel is compiled at its first launch and memory is allocated at
// its first use, so rehearse a step beforehand to keep both off the clock.
//
// If the job is told to stop, Loop returns [ErrStopped] on every rank after the
// same step.
func (r *Run) Loop(from, to int, step func(int) error) error {
	if err := r.q.Barrier(); err != nil {
		return err
	}
	var finished atomic.Int64 // which is fewer steps than have been submitted
	defer r.ShowProgress("steps", to-from, &finished)()
	drawn, stride := r.drawsBars(), (to-from)/progressMarks+1
	start := time.Now()
	var err error
	for r.reached = from; r.reached < to && err == nil; {
		if r.q.Stopping() {
			err = fmt.Errorf("%w after %d of %d steps", ErrStopped, r.reached, to)
			break
		}
		err = step(r.reached)
		if err != nil && !errors.Is(err, ErrFinished) {
			return err
		}
		r.reached++
		if done := r.reached - from; drawn && done%stride == 0 {
			r.q.Notify(func() { finished.Store(int64(done)) })
		}
	}
	if err := r.q.Barrier(); err != nil {
		return err
	}
	r.elapsed, r.ran = time.Since(start), r.reached-from
	if errors.Is(err, ErrFinished) {
		return nil
	}
	return err
}

// Reached returns the number of steps done, counting those before the loop's first.
func (r *Run) Reached() int { return r.reached }

// Set adds a field to the JSON line. A float64 that is not finite becomes null.
func (r *Run) Set(name string, value any) {
	if v, ok := value.(float64); ok && (math.IsNaN(v) || math.IsInf(v, 0)) {
		value = nil
	}
	r.fields = append(r.fields, field{name, value})
}

// Say adds a line to the summary that is printed without -json.
func (r *Run) Say(format string, args ...any) {
	r.findings = append(r.findings, fmt.Sprintf(format, args...))
}

// Warn prints a warning on standard error, once for the job if every rank calls it.
func (r *Run) Warn(format string, args ...any) {
	if r.speaks() {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", r.app.Flags.Name(), fmt.Sprintf(format, args...))
	}
}

func (r *Run) printJSON() error {
	fields := append([]field{
		{"app", r.app.Flags.Name()}, {"ranks", r.q.Ranks()}, {"devices", r.q.Devices()},
		{"backend", r.q.Backend()}, {"steps", r.reached}, {"seconds", r.elapsed.Seconds()},
	}, r.fields...)
	members := make([][]byte, len(fields))
	for i, f := range fields {
		value, err := json.Marshal(f.value)
		if err != nil {
			return fmt.Errorf("the summary's %s: %w", f.name, err)
		}
		members[i] = fmt.Appendf(nil, "%q:%s", f.name, value)
	}
	_, err := fmt.Printf("{%s}\n", bytes.Join(members, []byte(",")))
	return err
}

func (r *Run) printText() error {
	verb := "ran"
	if r.q.DryRun() {
		verb = "scheduled"
	}
	text := fmt.Sprintf("%s %s %s in %.3g s on %s with %s each (backend %s).\n", r.app.Flags.Name(), verb,
		count(r.ran, "step"), r.elapsed.Seconds(), count(r.q.Ranks(), "rank"), count(r.q.Devices(), "device"), r.q.Backend())
	for _, line := range r.findings {
		text += line + "\n"
	}
	_, err := fmt.Print(text)
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
