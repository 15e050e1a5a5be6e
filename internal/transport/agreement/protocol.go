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
	// The sheets of censuses are all that have been made, and those that are not in use.
	sheets, spareSheets []*sheet
}

type slot struct {
	*Agreement
	turns    int // how many agreements have had this slot
	round    int
	inFlight int
	sheet    *sheet // nil unless the numbers of a census travel, in place of a ballot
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
	err := hostmem.Free(unsafe.Pointer(p.memory), int(unsafe.Sizeof(*p.memory)))
	for _, s := range p.sheets {
		err = errors.Join(err, s.free())
	}
	return err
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
func (p *Protocol) Enter(a *Agreement) (err error) {
	tag := a.number % Tags
	s := &p.slots[tag]
	if s.Agreement != nil || s.turns != a.number/Tags {
		p.waiting = append(p.waiting, a)
		return nil
	}
	if a.Cast != nil {
		a.ballot.vote = a.Cast()
	}
	if c := a.Census; c != nil && a == &c.passing {
		if s.sheet, err = p.takeSheet(c); err != nil {
			return err
		}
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
	out, in := unsafe.Pointer(&p.memory[tag][0]), unsafe.Pointer(&p.memory[tag][1])
	m := transport.Message{ID: -1 - tag, Tag: tag, Bytes: int(unsafe.Sizeof(ballot{}))}
	p.memory[tag][0], s.inFlight = s.ballot, 2
	if s.sheet != nil {
		out, in, m.Bytes = unsafe.Pointer(&s.sheet.mine[0]), unsafe.Pointer(&s.sheet.theirs[0]), len(s.sheet.mine)*numberBytes
	}
	receive, send := m, m
	receive.Peer, receive.Data = p.source(s.round), in
	send.Peer, send.Data = (p.rank+1<<s.round)%p.ranks, out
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
	switch theirs, vote := &p.memory[tag][1], &s.ballot.vote; {
	case s.sheet != nil:
		for i, number := range s.sheet.theirs {
			s.sheet.mine[i] = max(s.sheet.mine[i], number)
		}
	case theirs.hash != s.ballot.hash:
		return s.divergence(p.rank, p.source(s.round), theirs)
	default:
		vote.Stop, vote.Interval = vote.Stop || theirs.vote.Stop, min(vote.Interval, theirs.vote.Interval)
	}
	s.round++
	return p.startRound(tag)
}

func (p *Protocol) finish(tag int) error {
	s := &p.slots[tag]
	next, census, sheet := s.number+Tags, s.Census, s.sheet
	s.Reached = true
	if s.Done != nil {
		close(s.Done)
	} else {
		s.spent.Store(true)
	}
	s.Agreement, s.sheet = nil, nil
	s.turns++
	p.active--
	if census != nil {
		if err := p.advance(census, sheet); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(p.waiting, func(a *Agreement) bool { return a.number == next })
	if i < 0 {
		return nil
	}
	a := p.waiting[i]
	p.waiting = slices.Delete(p.waiting, i, i+1)
	return p.Enter(a)
}
