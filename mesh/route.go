package mesh

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A picking is a kernel that sets each of its items to the value at an index from a list.
type picking struct {
	*work
	from    *extent
	indices buffer.Buffer1[int32] // positions, if from lies in slabs
}

func newPicking(m *team.Member, owner *Set, items, from *extent, indices []int32) picking {
	return picking{newWork(m, items), from, keep(m, owner, "order of an exchange of "+owner.name, items, indices)}
}

func pickInto[T any](q *celerity.Queue, p *picking, to, from buffer.Buffer1[T]) {
	q.Helper()
	k := pick[T]{To: to.Overwrite(p.own()), From: from.Read(p.touching(p.from)), Indices: p.indices.Read(p.own())}
	if p.from.length == slabs(q) {
		k.Mask = ^(slab - 1)
	}
	celerity.For1(q, p.box, k)
}

// A route takes values to other devices: a kernel packs them into an outbox, and each receiver's
// part travels as one message.
type route struct {
	packing   picking
	transfers celerity.Route
}

// newRoute returns the route of a plan, whose values come from one extent and fill another. It
// is nil if there are none.
func newRoute(m *team.Member, owner *Set, plan layout.Route, from, inbox *extent) *route {
	if len(plan.Messages) == 0 {
		return nil
	}
	outbox := inSlabs(m, 0, len(plan.Outbox))
	packing := newPicking(m, owner, outbox, from, plan.Outbox)
	return team.Once(m, func() *route {
		return &route{packing, celerity.NewRoute(inbox.shares(), outbox.shares(), team.Map(plan.Messages, func(x layout.Message) celerity.Transfer {
			return celerity.Transfer{From: outbox.spans[x.Sender].Lo + x.From, To: inbox.spans[x.Receiver].Lo + x.To, Count: x.Count}
		}))}
	})
}

func send[T any](q *celerity.Queue, r *route, to, outbox, from buffer.Buffer1[T]) {
	q.Helper()
	pickInto(q, &r.packing, outbox, from)
	celerity.Exchange(q, to, outbox, r.transfers)
}

// A shuffle takes all values of a set from the user's numbering to the devices' order, or back, or
// from one such order to the next.
type shuffle struct {
	route   *route
	sorting picking // puts the inbox in order
}

func (s *Set) planImport(m *team.Member) *shuffle {
	cuts := team.Even(m, s.length)
	return s.planPull(m, dense(cuts), scratch.Convert(team.Load(m, s.numbers, s.whole.elements.spans), func(number int32) layout.Place {
		return layout.Place{Device: cuts.Owner(int(number)), At: number}
	}))
}

// planPull returns the shuffle that brings the value of each element from a place in an extent. It takes the places.
func (s *Set) planPull(m *team.Member, from *extent, places []layout.Place) *shuffle {
	own := s.whole.elements
	plan, arrivals := layout.Pull(m, places)
	scratch.Drop(places)
	return &shuffle{newRoute(m, s, plan, from, own), newPicking(m, s, own, own, arrivals)}
}

func (s *Set) planExport(m *team.Member) *shuffle {
	cuts, own := team.Even(m, s.length), s.whole.elements
	numbers, inOrder := team.Load(m, s.numbers, own.spans), dense(cuts)
	to := team.Map(numbers, func(number int32) int32 { return cuts.Owner(int(number)) })
	plan, first := layout.Push(m, to, team.Count(0, len(numbers))), cuts[m.Number]
	arrivals := make([]int32, plan.Inbox)
	numbers = team.Send(team.NewPost(m, to), numbers)
	for i, number := range numbers {
		arrivals[int(number)-first] = int32(first + i)
	}
	scratch.Drop(numbers, to)
	return &shuffle{newRoute(m, s, plan, own, inOrder), newPicking(m, s, inOrder, inOrder, arrivals)}
}

// reorder copies a buffer through a shuffle, which it plans if that is still nil. The two buffers may be one.
func reorder[T any](s *Set, through **shuffle, plan func(*Set, *team.Member) *shuffle, to, from buffer.Buffer1[T]) {
	q := s.q
	q.Helper()
	if s.length == 0 || *through == nil && !planOnce(s, through, func(m *team.Member) *shuffle { return plan(s, m) }) {
		return
	}
	outbox := occupied(q, buffer.New1[T](q, slabs(q)), s.length).Named("outbox of " + s.name)
	inbox := occupied(q, buffer.New1[T](q, to.Bounds().Len(0)), s.length).Named("inbox of " + s.name)
	send(q, (*through).route, inbox, outbox, from)
	outbox.Free()
	pickInto(q, &(*through).sorting, to, inbox)
	inbox.Free()
}

// planOnce has a team work something out for a set, and reports false if the run has failed.
func planOnce[T any](s *Set, result **T, plan func(*team.Member) *T) bool {
	s.q.Helper()
	err := setUp(s.q, "the planning of "+s.String(), int64(s.length), func(m *team.Member) error {
		planned := plan(m)
		team.Do(m, func() { *result = planned })
		return nil
	})
	if err != nil && s.q.Context().Err() == nil {
		s.q.Fail(err)
	}
	return err == nil
}
