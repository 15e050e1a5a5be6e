// Package team runs a function of ordinary Go once for each device of a job, and lets those
// calls, the members, exchange lists of any length.
//
// It serves the set-up of meshes. Kernels and package sorting could do that work too, but a
// dry or simulated run has no results of kernels, and it must still know which device sends
// what to whom. Here a rank plays the members of its own devices, and a dry run plays them all.
//
// Every member must make the same calls of this package, in the same order.
//
// Set-up should need little more memory than the mesh. So a long list is dropped as soon as it has
// served (package scratch), and a function that "takes" one drops it or returns it.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

// A Member is the call for one device.
type Member struct {
	Number, Count int // of devices in the job

	*crew
	asks   chan request
	resume chan struct{}
}

// A crew is the members that one process plays: those from first up to last.
type crew struct {
	q           *celerity.Queue
	call        origin
	topology    *machine.Topology
	first, last int
	dry         bool
	each        rangemapper.Shares // gives each device one item
	ended       chan struct{}
}

// A request is what a member waits for, or else how it has ended.
type request struct {
	turn any                     // its *turn
	lead func(turns []any) error // nil once it has ended
	err  error
	// panicked is the text of a panic, with the member's stack.
	panicked string
}

type turn[In, Out any] struct {
	in  In
	out Out
}

// Run calls work for each member that this rank plays, and waits for them. Work must not use the
// queue except through Together, and may return only an error that all members have: see Agree.
// The runtime's errors name the user's call, such as "mesh.Partition".
func Run(q *celerity.Queue, call string, work func(m *Member) error) error {
	q.Helper()
	if err := context.Cause(q.Context()); err != nil {
		return err
	}
	devices := q.AllDevices()
	c := &crew{q: q, topology: submit.Of(q).Topology, last: devices, each: rangemapper.EvenShares(devices, devices), ended: make(chan struct{})}
	c.call = origin{call, submit.Of(q).Sites().Caller(1)}
	if c.dry = q.DryRun(); !c.dry {
		c.first, c.last = c.topology.DevicesOf(q.Rank())
	}
	defer close(c.ended)
	members := make([]*Member, c.last-c.first)
	for i := range members {
		members[i] = &Member{c.first + i, devices, c, make(chan request, 1), make(chan struct{}, 1)}
		go members[i].run(work)
	}
	for {
		turns, first := make([]any, len(members)), request{}
		for i, m := range members {
			r := <-m.asks
			if r.panicked != "" {
				panic(r.panicked)
			}
			if turns[i] = r.turn; i == 0 {
				first = r
			}
		}
		if first.lead == nil {
			return cmp.Or(first.err, context.Cause(q.Context()))
		}
		if err := cmp.Or(first.lead(turns), context.Cause(q.Context())); err != nil {
			return err
		}
		for _, m := range members {
			m.resume <- struct{}{}
		}
	}
}

func (m *Member) run(work func(m *Member) error) {
	defer func() {
		if r := recover(); r != nil {
			m.asks <- request{panicked: fmt.Sprintf("%v\n\n%s", r, debug.Stack())}
		}
	}()
	m.asks <- request{err: work(m)}
}

// Together waits until each member of this rank has called it, and has the program's goroutine
// call lead once, with what they have brought. Lead fills in what each gets back, and may submit
// tasks. If it fails, or the run has, the members end and Run returns the error.
func Together[In, Out any](m *Member, in In, lead func(ins []In, outs []Out) error) Out {
	own := &turn[In, Out]{in: in}
	m.asks <- request{turn: own, lead: func(turns []any) error {
		m.q.Helper()
		ins, outs := make([]In, len(turns)), make([]Out, len(turns))
		for i, t := range turns {
			ins[i] = t.(*turn[In, Out]).in
		}
		err := lead(ins, outs)
		for i, t := range turns {
			t.(*turn[In, Out]).out = outs[i]
		}
		return err
	}}
	select {
	case <-m.resume:
	case <-m.ended:
		runtime.Goexit()
	}
	return own.out
}

// Once has the program's goroutine call f, and gives each member of this rank the result.
func Once[T any](m *Member, f func() T) T {
	return Together(m, struct{}{}, func(_ []struct{}, outs []T) error {
		m.q.Helper()
		fill(outs, f())
		return nil
	})
}

// Do is Once for a function without a result.
func Do(m *Member, f func()) {
	Once(m, func() bool {
		m.q.Helper()
		f()
		return true
	})
}

func fill[T any](list []T, value T) {
	for i := range list {
		list[i] = value
	}
}

func (c *crew) playsAll() bool { return c.last-c.first == c.topology.Devices() }

// Agree returns nil if no member has an error, and otherwise, to all, the error whose place is
// the lowest. With the place of a mistake in the input, that is the same on any split.
func Agree(m *Member, err error, place int) error {
	type finding struct {
		Failed bool
		Place  int
	}
	first, all := -1, All(m, finding{err != nil, place})
	for d, f := range all {
		if f.Failed && (first < 0 || f.Place < all[first].Place) {
			first = d
		}
	}
	if first < 0 {
		return nil
	}
	var text []byte
	if first == m.Number {
		text = []byte(err.Error())
	}
	if agreed := string(AllLists(m, text)[first]); err == nil || err.Error() != agreed {
		return errors.New(agreed)
	}
	return err // which may wrap another
}
