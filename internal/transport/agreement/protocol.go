package agreement

import (
	"errors"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/transport"
)

// Tags is how many tags, from 0, the protocol uses.
const Tags = 1024

// A Protocol carries out a rank's agreements, by dissemination: in round k a
// rank tells the one 2^k above it what it has heard, and only once that has
// matched its own steps. After ⌈log₂ n⌉ rounds it has heard from everyone.
//
// Its messages have negative IDs.
type Protocol struct {
	net         transport.Transport
	rank, ranks int
	slots       [Tags]slot // by agreement number, modulo Tags
	memory      *[Tags][2]ballot
	waiting     []*Agreement // for their slots
	active      int
}

type slot struct {
	*Agreement
	turns    int // how many agreements have had this slot
	round    int
	inFlight int
}

// NewProtocol returns the protocol of one rank.
func NewProtocol(net transport.Transport) (*Protocol, error) {
	p := &Protocol{net: net, rank: net.Info().Rank, ranks: net.Info().Ranks}
	memory, err := hostmem.Alloc(int(unsafe.Sizeof(*p.memory)))
	p.memory = (*[Tags][2]ballot)(memory)
	return p, err
}

// Close frees the protocol's memory, once the transport is closed.
func (p *Protocol) Close() error {
	return hostmem.Free(unsafe.Pointer(p.memory), int(unsafe.Sizeof(*p.memory)))
}

// Busy reports whether any message is in flight.
func (p *Protocol) Busy() bool { return p.active > 0 }

// Awaited returns the ranks that an agreement is waiting to hear from.
func (p *Protocol) Awaited() (ranks []int) {
	for _, s := range &p.slots {
		if s.Agreement != nil {
			ranks = append(ranks, p.source(s.round))
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// Enter starts an agreement.
func (p *Protocol) Enter(a *Agreement) error {
	tag := a.number % Tags
	s := &p.slots[tag]
	if s.Agreement != nil || s.turns != a.number/Tags {
		p.waiting = append(p.waiting, a)
		return nil
	}
	if a.Cast != nil {
		a.ballot.vote = a.Cast()
	}
	s.Agreement, s.round = a, 0
	p.active++
	return p.startRound(tag)
}

func (p *Protocol) startRound(tag int) error {
	s := &p.slots[tag]
	if s.round == bits.Len(uint(p.ranks-1)) {
		return p.finish(tag)
	}
	out, in := &p.memory[tag][0], &p.memory[tag][1]
	*out, s.inFlight = s.ballot, 2
	m := transport.Message{ID: -1 - tag, Tag: tag, Bytes: int(unsafe.Sizeof(*out))}
	receive, send := m, m
	receive.Peer, receive.Data = p.source(s.round), unsafe.Pointer(in)
	send.Peer, send.Data = (p.rank+1<<s.round)%p.ranks, unsafe.Pointer(out)
	return errors.Join(p.net.Receive(receive), p.net.Send(send))
}

func (p *Protocol) source(round int) int { return (p.rank - 1<<round + p.ranks) % p.ranks }

// Delivered takes note that a message with a negative ID is done.
func (p *Protocol) Delivered(id int) error {
	tag := -1 - id
	s := &p.slots[tag]
	s.inFlight--
	if s.inFlight > 0 {
		return nil
	}
	theirs, vote := &p.memory[tag][1], &s.ballot.vote
	if theirs.hash != s.ballot.hash {
		return s.divergence(p.rank, p.source(s.round), theirs)
	}
	vote.Stop, vote.Interval = vote.Stop || theirs.vote.Stop, min(vote.Interval, theirs.vote.Interval)
	s.round++
	return p.startRound(tag)
}

func (p *Protocol) finish(tag int) error {
	s := &p.slots[tag]
	next := s.number + Tags
	s.Reached = true
	if s.Done != nil {
		close(s.Done)
	} else {
		s.spent.Store(true)
	}
	s.Agreement = nil
	s.turns++
	p.active--
	i := slices.IndexFunc(p.waiting, func(a *Agreement) bool { return a.number == next })
	if i < 0 {
		return nil
	}
	a := p.waiting[i]
	p.waiting = slices.Delete(p.waiting, i, i+1)
	return p.Enter(a)
}
