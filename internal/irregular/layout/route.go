package layout

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A Route says how a device's values reach others. It copies them into an outbox, by receivers,
// and gets those of others into an inbox, by senders.
type Route struct {
	Outbox   []int32   // the position that each value is taken from
	Inbox    int       // how many values arrive
	Messages []Message // of all devices
}

// A Message is a run of one device's outbox, which goes into the inbox of another or of itself.
type Message struct{ Sender, Receiver, From, To, Count int }

// Push returns the route that takes the value at positions[i] to device to[i], and drops the positions.
// Values arrive in the order in which a team.Post would deliver them.
func Push(m *team.Member, to, positions []int32) Route {
	outbox := team.Group(m.Count, func(add func(int32, int32)) {
		for i, d := range to {
			add(d, positions[i])
		}
	})
	scratch.Drop(positions)
	var own []Message
	for d := range m.Count {
		if count := len(outbox.Row(d)); count > 0 {
			own = append(own, Message{Sender: m.Number, Receiver: d, From: outbox.Starts[d], Count: count})
		}
	}
	lists := team.AllLists(m, own)
	type plan struct {
		messages []Message
		inboxes  []int
	}
	p := team.Once(m, func() plan {
		p := plan{slices.Concat(lists...), make([]int, m.Count)}
		for i, message := range p.messages {
			p.messages[i].To = p.inboxes[message.Receiver]
			p.inboxes[message.Receiver] += message.Count
		}
		return p
	})
	return Route{outbox.Items, p.inboxes[m.Number], p.messages}
}

// Pull returns the route that brings the values at some places, and where each arrives in the inbox.
func Pull(m *team.Member, places []Place) (r Route, arrivals []int32) {
	p := team.NewPost(m, team.Map(places, func(p Place) int32 { return p.Device }))
	asked := team.Send(p, team.Map(places, func(p Place) int32 { return p.At }))
	to := make([]int32, 0, len(asked))
	for d := range m.Count {
		for range p.Senders[d+1] - p.Senders[d] {
			to = append(to, int32(d))
		}
	}
	r = Push(m, to, asked)
	p.Drop()
	scratch.Drop(to)
	next := make([]int32, m.Count)
	for _, message := range r.Messages {
		if message.Receiver == m.Number {
			next[message.Sender] = int32(message.To)
		}
	}
	return r, team.Map(places, func(p Place) int32 {
		next[p.Device]++
		return next[p.Device] - 1
	})
}

// Ghosts are the elements of other devices that a device needs copies of. They are sorted, and so
// arrive in their own order.
type Ghosts []Place

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.At, b.At))
}

// GhostsOf returns the ghosts among some lists of places.
func GhostsOf(m *team.Member, lists ...[]Place) (g Ghosts) {
	for _, places := range lists {
		for _, p := range places {
			if int(p.Device) != m.Number {
				g = scratch.Append(g, p)
			}
		}
	}
	defer scratch.Drop(g)
	slices.SortFunc(g, comparePlaces)
	return slices.Clone(slices.Compact(g))
}

// Positions takes some places, and returns where the device finds them if its ghosts lie from a position on.
func (g Ghosts) Positions(m *team.Member, first int, places []Place) []int32 {
	return scratch.Convert(places, func(p Place) int32 {
		if int(p.Device) == m.Number {
			return p.At
		}
		i, _ := slices.BinarySearchFunc(g, p, comparePlaces)
		return int32(first + i)
	})
}

// Place undoes Positions for one of them.
func (g Ghosts) Place(m *team.Member, first int, position int32) Place {
	if int(position) < first {
		return Place{int32(m.Number), position}
	}
	return g[int(position)-first]
}
