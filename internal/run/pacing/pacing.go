// Package pacing lets urgent messages overtake bulk ones, although no network does.
//
// A paced send is held while enough older ones to the same peer are in flight.
// Older means earlier in the instruction graph, where a message stands just before
// the task that needs it. So the link always carries what is needed soonest among
// what is ready, and a collective's pieces arrive in order, not all at the end.
//
// A send never waits for a younger one. It could as well have depended on the
// older ones from the start, so pacing cannot deadlock.
package pacing

import "slices"

// window is how many sends keep a link busy: one travels while the next is announced.
const window = 2

// A Pacer decides when the paced sends of one rank start. The zero value is ready.
type Pacer struct{ peers map[int]*peer }

type peer struct{ flying, held []int } // IDs, in order

// Ready reports whether a send may start now. If not, Done returns it later.
func (p *Pacer) Ready(rank, id int) bool {
	to := p.peers[rank]
	if to == nil {
		if p.peers == nil {
			p.peers = map[int]*peer{}
		}
		to = new(peer)
		p.peers[rank] = to
	}
	if to.start(id) {
		return true
	}
	i, _ := slices.BinarySearch(to.held, id)
	to.held = slices.Insert(to.held, i, id)
	return false
}

func (to *peer) start(id int) bool {
	older, _ := slices.BinarySearch(to.flying, id)
	if older < window {
		to.flying = slices.Insert(to.flying, older, id)
	}
	return older < window
}

// Done notes that a send has finished, and returns one that starts now, or 0.
func (p *Pacer) Done(rank, id int) (next int) {
	to := p.peers[rank]
	i, _ := slices.BinarySearch(to.flying, id)
	to.flying = slices.Delete(to.flying, i, i+1)
	if len(to.held) > 0 && to.start(to.held[0]) {
		next = to.held[0]
		to.held = slices.Delete(to.held, 0, 1)
	}
	return next
}
