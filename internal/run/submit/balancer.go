package submit

import (
	"fmt"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/balance"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A Balancer finds the cuts for a library that divides its own data among the devices, from the
// times that those are busy. See package balance.
type Balancer struct {
	stream *Stream
	name   string
	loop   *balance.Loop // nil if the run is not balanced
	layout balance.Layout
}

// NewBalancer returns a balancer for things that are cut alike. The log and the trace call them by the name.
// A library makes one whether or not the run is balanced, so that results do not differ by that.
func (s *Stream) NewBalancer(name string) *Balancer {
	if c := s.splitter.chooser; c != nil && s.enter() {
		defer s.leave()
		if c.ExpectTimedTasks() {
			s.templates.forget()
		}
	}
	return &Balancer{stream: s, name: name, loop: s.newLoop(digest.String(name))}
}

// Pinned reports whether any task has had a result that depends on its split. A library's cuts stay
// from then on, since that task keeps its even ones.
func (b *Balancer) Pinned() bool {
	c := b.stream.splitter.chooser
	return c != nil && c.EverRounded()
}

// Turn is called in each step of a loop, at the same point on every rank. Device d has the units
// from cuts[d] up to cuts[d+1], and a move would copy so many bytes on all devices together.
// Turn returns nil, or the cuts to move to, which leave no share empty.
func (b *Balancer) Turn(cuts []int, bytes float64) []int {
	s := b.stream
	if b.loop == nil || !s.enter() {
		return nil
	}
	defer s.leave()
	if !b.loop.Due(s.tilter.tasks) || s.window.isOpen() || b.Pinned() {
		return nil
	}
	var layout *balance.Layout
	if devices, units := len(cuts)-1, cuts[len(cuts)-1]; units >= devices {
		b.layout = balance.Layout{Frame: split.Row(devices, units), Cuts: balance.Cuts{cuts}, Bytes: bytes, Room: s.room()}
		layout = &b.layout
	}
	move := b.loop.Turn(s.tilter.tasks, layout)
	if move == nil {
		return nil
	}
	s.reportMove(b.name, s.usersCall(), move)
	return move.Cuts[0]
}

// newLoop returns a loop to balance, or nil if the run is not balanced. Where a test forces moves,
// those differ by the salt.
func (s *Stream) newLoop(salt uint64) *balance.Loop {
	seed, peers := s.Settings.Test.RandomCuts, s.agreements.peers
	var link balance.Link
	var meter *balance.Meter
	if peers != nil && peers.Meter != nil {
		link, meter = &censusLink{stream: s}, peers.Meter
	}
	if s.splitter.chooser == nil || link == nil && seed == 0 {
		return nil
	}
	loop := balance.NewLoop(link, meter, s.Topology.Devices())
	if seed != 0 {
		loop.Force(seed + salt)
	}
	return loop
}

// reportMove tells the scheduler, the log and the trace of a move.
func (s *Stream) reportMove(what string, site callsite.Site, m *balance.Move) {
	s.moves++
	s.window.add(scheduler.Request{Recut: true})
	if s.Number != 0 {
		return
	}
	cuts := slices.DeleteFunc(slices.Clone(m.Cuts[:]), func(line []int) bool { return len(line) == 0 })
	s.Log.Info("moving cuts", "of", what, "at", site.String(), "cuts", fmt.Sprint(cuts), "excess", fmt.Sprintf("%.0f%%", 100*m.Excess), "back", m.Back)
	if s.Moved != nil {
		s.Moved(trace.NewMove(what, site.String(), cuts, m.Excess, m.Back))
	}
}

// Moves returns how often cuts have moved to balance a loop. The program must have ended.
func (s *Stream) Moves() int { return s.moves }

// A censusLink implements balance.Link.
type censusLink struct {
	stream *Stream
	timer  *time.Timer
	behind bool // the latest census was called off
}

// nudgePeriod is how often a program that waits for a census has its executor see whether that is in vain.
const nudgePeriod = 250 * time.Millisecond

func (l *censusLink) Post(c *agreement.Census) {
	a := &l.stream.agreements
	a.ledger.CloseInto(c)
	a.peers.Enter(&c.RollCall)
	l.stream.window.add(scheduler.Request{Vote: &c.Meeting})
}

func (l *censusLink) Await(c *agreement.Census, patience float64) bool {
	wait := nudgePeriod
	if l.behind {
		wait = time.Millisecond
	}
	if l.timer == nil {
		l.timer = time.NewTimer(wait)
	}
	defer l.timer.Stop()
	for ; ; wait = nudgePeriod {
		l.timer.Reset(wait)
		select {
		case <-c.Ended:
			l.behind = c.CalledOff
			return !c.CalledOff
		case <-l.stream.Context.Done():
			return false
		case <-l.timer.C:
			l.stream.agreements.peers.Nudge(c, time.Duration(patience*float64(time.Second)))
		}
	}
}
