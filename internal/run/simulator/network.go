package simulator

import "github.com/celerity-go/celerity/internal/model/machine"

// A link is a machine.Link with its ports: one pair for each device or NIC.
type link struct {
	machine.Link
	out, in []*port
	latency *delay
}

// newLink makes the ports. If the link is shared, each group of them is one.
func (s *Simulator) newLink(model *machine.Link, ports, group int) *link {
	if model == nil {
		return nil
	}
	l := &link{*model, make([]*port, ports), make([]*port, ports), s.newDelay(model.LatencySeconds)}
	passed := func(transfer int32) { s.advance(transfer, carried) }
	for i := range ports {
		switch {
		case !l.Shared:
			l.out[i], l.in[i] = s.newPort(l.Bandwidth, l.BurstBytes, passed), s.newPort(l.Bandwidth, l.BurstBytes, passed)
		case i%group == 0:
			l.out[i] = s.newPort(l.Bandwidth, l.BurstBytes, passed)
			l.in[i] = l.out[i]
		default:
			l.out[i], l.in[i] = l.out[i-1], l.in[i-1]
		}
	}
	return l
}

// An end is the send or the receive of a message, or one side of a copy.
type end struct {
	rank   int32
	id     uint32 // of the instruction
	device int8   // of the rank, or onHost
	posted bool
}

const onHost = -1

// A transfer is a message, or a copy between two memories of a rank.
type transfer struct {
	bytes    float64
	from, to end
	next     [2]int32 // in each kind of line: a short message may be sent before it is matched
	legs     int8     // that have yet to pass it: ports, CPUs and a pair's limit
	onWire   int8     // those of them that are not CPUs
	heard    bool     // the receiver knows of it
	arrived  bool
	// beyond, in a folded run, is the rank of another node that a send is really
	// for, or any such rank. The receiver here stands in for it.
	beyond int32
}

func (t *transfer) isCopy() bool { return t.from.rank == t.to.rank && t.beyond == 0 }

// A pair is a sender and a receiver.
type pair struct{ from, to int32 }

// A line is a queue of transfers.
type line struct {
	first, last int32
	ofSends     bool
}

// The kinds of line that each pair has.
const (
	unmatched = iota // messages of which only one end is known
	departing        // transfers that are under way, or next to be
)

// join appends a transfer to the line of a pair, and reports whether it is the first.
func (s *Simulator) join(kind int, p pair, i int32, ofSends bool) bool {
	lines := s.lines[kind]
	l, waiting := lines[p]
	s.transfers.at(i).next[kind] = 0
	if waiting {
		s.transfers.at(l.last).next[kind] = i
	} else {
		l.first = i
	}
	lines[p] = line{l.first, i, ofSends}
	return !waiting
}

// leave takes the first transfer from a line, and returns the one behind it, or 0.
func (s *Simulator) leave(kind int, p pair, l line) int32 {
	lines := s.lines[kind]
	l.first = s.transfers.at(l.first).next[kind]
	if l.first == 0 {
		delete(lines, p)
	} else {
		lines[p] = l
	}
	return l.first
}

// match returns the transfer that one end of a message belongs to. As in a real
// run, the n-th send of a pair meets the n-th receive.
func (s *Simulator) match(mine end, peer int32, bytes int, sends bool) int32 {
	var beyond int32
	if ranks := int32(len(s.ranks)); peer >= ranks {
		beyond, peer = peer, peer%ranks
	}
	p := pair{peer, mine.rank}
	if sends {
		p = pair{mine.rank, peer}
	}
	key := p
	if beyond > 0 {
		key.to += int32(len(s.ranks))
	}
	l, waiting := s.lines[unmatched][key]
	i := l.first
	if waiting && l.ofSends != sends {
		s.leave(unmatched, key, l)
	} else {
		// Until the other end is known, it is taken to be like this one.
		i = s.transfers.add(transfer{bytes: float64(bytes), from: end{rank: p.from, device: mine.device}, to: end{rank: p.to, device: mine.device}, beyond: beyond})
		s.join(unmatched, key, i, sends)
	}
	t := s.transfers.at(i)
	if t.bytes != float64(bytes) {
		s.fail(errMismatch(p, t.bytes, bytes))
	}
	if sends {
		t.from, t.beyond = mine, beyond
	} else {
		t.to = mine
	}
	return i
}

func (s *Simulator) linkOf(t *transfer) *link {
	switch {
	case t.beyond > 0 || s.ranks[t.from.rank].node != s.ranks[t.to.rank].node:
		return s.network
	case t.isCopy() && (t.from.device == onHost || t.to.device == onHost):
		return s.hostLink
	}
	return s.local
}

// post starts a send or a receive. A short message leaves at once. A long one
// is announced, and leaves when the receiver has answered.
func (s *Simulator) post(i int32, sends bool) {
	t := s.transfers.at(i)
	l := s.linkOf(t)
	eager := t.bytes <= l.EagerBytes
	switch {
	case sends && eager:
		s.enqueue(i)
	case sends:
		l.latency.add(action{step: announced, id: uint32(i)})
	default:
		t.to.posted = true
		if t.arrived {
			s.deliver(i)
		} else if t.heard {
			l.latency.add(action{step: granted, id: uint32(i)})
		}
	}
}

// connection returns what orders a transfer: those of one connection go one
// after another, which is what makes a pipeline of them work.
func (s *Simulator) connection(t *transfer) pair {
	from, to := s.ranks[t.from.rank], s.ranks[t.to.rank]
	if t.beyond > 0 {
		return pair{from.global(t.from.device), t.beyond * int32(s.DevicesPerRank)}
	}
	if !t.isCopy() {
		// The receiving device may not be known yet.
		return pair{from.global(t.from.device), to.global(0)}
	}
	side := func(device int8) int32 {
		if device == onHost {
			return onHost
		}
		return from.global(device)
	}
	return pair{side(t.from.device), side(t.to.device)}
}

func (s *Simulator) enqueue(i int32) {
	if s.join(departing, s.connection(s.transfers.at(i)), i, true) {
		s.transmit(i)
	}
}

func (s *Simulator) transmit(i int32) {
	t := s.transfers.at(i)
	l, from, to := s.linkOf(t), s.ranks[t.from.rank], s.ranks[t.to.rank]
	out, in, limit := from.global(t.from.device), to.global(t.to.device), l.PairBandwidth
	var ports []*port
	switch {
	case l == s.network:
		out, in = s.nicOf(from, t.from.device), s.nicOf(to, t.to.device)
		s.totals.NICs[out].Sent += int(t.bytes)
		s.totals.NICs[in].Received += int(t.bytes)
		ports = []*port{l.out[out], l.in[in]}
	case l == s.hostLink && t.to.device == onHost, l.Shared:
		ports = []*port{l.out[out]}
	case l == s.hostLink:
		ports = []*port{l.in[in]}
	default:
		ports = []*port{l.out[out], l.in[in]}
		if !s.Machine.OnCPU() && (t.from.device == onHost || t.to.device == onHost) {
			limit = s.Machine.Host.Bandwidth / 2
		}
	}
	t.onWire = int8(len(ports))
	for _, p := range ports {
		p.add(i, t.bytes)
	}
	if limit > 0 {
		t.onWire++
		s.after(t.bytes/limit, action{step: carried, id: uint32(i)})
	}
	t.legs = t.onWire
	if l.ByteSeconds > 0 && !t.isCopy() {
		t.legs += 2
		from.executor.add(executing, t.bytes*l.ByteSeconds, action{step: copied, id: uint32(i)})
		to.executor.add(executing, t.bytes*l.ByteSeconds, action{step: copied, id: uint32(i)})
	}
}

func (s *Simulator) nicOf(r *rank, device int8) int32 {
	node := &s.Machine.Node
	if !node.NICFollowsData {
		device = 0
	}
	return int32(r.node*node.NICs + int(r.global(device))%node.Devices*node.NICs/node.Devices)
}

// advance takes a transfer one step further.
func (s *Simulator) advance(i int32, reached step) {
	t := s.transfers.at(i)
	switch reached {
	case announced:
		t.heard = true
		if t.to.posted {
			s.linkOf(t).latency.add(action{step: granted, id: uint32(i)})
		}
	case granted:
		s.enqueue(i)
	case carried:
		t.onWire--
		if t.onWire == 0 {
			p := s.connection(t)
			if next := s.leave(departing, p, s.lines[departing][p]); next != 0 {
				s.transmit(next)
			}
		}
		fallthrough
	case copied:
		t.legs--
		if t.legs == 0 {
			s.linkOf(t).latency.add(action{step: arrived, id: uint32(i)})
			if !t.isCopy() {
				s.ranks[t.from.rank].finish(t.from.id)
			}
		}
	case arrived:
		t.arrived = true
		if t.to.posted {
			s.deliver(i)
		}
	}
}

func (s *Simulator) deliver(i int32) {
	to := s.transfers.at(i).to
	s.transfers.free(i)
	s.ranks[to.rank].finish(to.id)
}
