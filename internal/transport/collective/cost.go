package collective

import "math/bits"

// Links are the costs that the formula works with, in seconds.
type Links struct {
	PerMessage                  float64 // to issue a send and a receive; not hidden by others in flight
	InsideLatency, InsideByte   float64
	NetworkLatency, NetworkByte float64 // through one NIC
	NICs                        float64 // of a node
	PackByte                    float64 // to gather runs into a message, and to spread them out again
	PerCopy                     float64 // to start one of the copies that do so
	MergeByte, CachedMergeByte  float64
}

// UsualLinks are round figures for a machine of today. They have to rank
// algorithms, not to predict times.
var UsualLinks = Links{
	PerMessage: 2e-6, InsideLatency: 1e-6, InsideByte: 1 / 10e9, NetworkLatency: 3e-6, NetworkByte: 1 / 2.5e9, NICs: 4,
	PackByte: 1 / 10e9, PerCopy: 2e-6, MergeByte: 1 / 10e9, CachedMergeByte: 1 / 25e9,
}

// Seconds estimates the time of a choice that has a schedule.
func (c *Links) Seconds(p Problem, choice Choice) float64 {
	s := shapeOf(p.Nodes)
	return c.seconds(p.Kind, s, c.phases(p, resolve(p.Kind, choice.Algorithm, s), s), float64(choice.Segments))
}

const (
	// cachedMerge is the largest message whose source, copy, other operand and
	// result all fit a last-level cache. Slices for a core's own cache were slower:
	// their messages cost more than their sums gain.
	cachedMerge = 4 << 20

	relayFactor   = 1.25 // in a node, bytes that are passed on wait for the slowest member in each round
	distantFactor = 1.3  // in the network, messages to other than a neighbour contend for links

	// relayStall is what an all-to-all loses in each round whose blocks are passed on. Every member
	// waits for the slowest, and no kernel can start on the blocks that have come.
	relayStall = 10e-6

	maxSegments = 4096
	maxMessages = 16384 // of one member, beyond which segments cost more to schedule than they gain
)

// mul rounds a product. Without that, some processors fuse it with the next
// addition, and two ranks could choose differently.
func mul(a, b float64) float64 { return float64(a * b) }

// A load is what a one-level algorithm asks of its busiest member, in one segment.
type load struct {
	rounds    float64 // messages that wait for one another
	messages  float64
	bytes     float64
	copied    float64 // bytes of an all-reduce's second half, which are not merged
	largest   float64 // bytes of a message
	fill      float64 // hops of a chain that stand idle while the first segment passes
	packed    float64 // bytes in messages of several runs
	copies    float64 // of single blocks, into and out of such messages
	joined    bool    // messages have several blocks, so that segments must be packed
	neighbour bool    // all messages go to the next member
}

// loadOf mirrors the schedules of flat.go, for n members and b bytes in all.
func loadOf(k Kind, a Algorithm, members int, b float64) load {
	n, log := float64(members), float64(bits.Len(uint(members-1)))
	block := b / n
	others := mul(block, n-1)
	odd := members&(members-1) != 0
	switch k {
	case AllGather, ReduceScatter:
		switch a {
		case Direct:
			return load{rounds: 1, messages: n - 1, bytes: others, largest: block}
		case Ring:
			return load{rounds: n - 1, messages: n - 1, bytes: others, largest: block, neighbour: true}
		}
		l := load{rounds: log, messages: log, bytes: others, largest: mul(b, 0.5), joined: true}
		if odd {
			l.packed = mul(others, 0.5)
		}
		return l
	case AllReduce:
		if a == Doubling {
			if odd {
				log++
			}
			return load{rounds: log, messages: log, bytes: mul(b, log), largest: b, joined: true}
		}
		half := AllGather
		if a == Tree {
			half = Broadcast
		}
		l := loadOf(half, a, members, b)
		l.copied = l.bytes
		return l.then(l)
	case Broadcast, Reduce:
		switch a {
		case Direct:
			return load{rounds: 1, messages: n - 1, bytes: mul(b, n-1), largest: b, joined: true}
		case Ring:
			return load{rounds: n - 1, messages: 1, bytes: b, largest: b, fill: n - 2, joined: true, neighbour: true}
		case Tree:
			return load{rounds: log, messages: log, bytes: mul(b, log), largest: b, joined: true}
		}
		return loadOf(AllGather, Recursive, members, b).then(loadOf(Scatter, Tree, members, b))
	case Gather, Scatter:
		if a == Direct {
			return load{rounds: 1, messages: n - 1, bytes: others, largest: block}
		}
		return load{rounds: log, messages: log, bytes: others, largest: mul(b, 0.5), joined: true}
	}
	// In an all-to-all a member starts with one nth of the bytes.
	if a == Direct {
		return load{rounds: 1, messages: n - 1, bytes: others / n}
	}
	// A direct message may have a copy at one end too. Blocks that are passed on take one more each.
	moved := mul(block, mul(log, 0.5))
	return load{rounds: log, messages: log, bytes: moved, packed: moved, copies: n, joined: true}
}

func (l load) then(next load) load {
	l.rounds += next.rounds
	l.messages += next.messages
	l.bytes += next.bytes
	l.packed += next.packed
	return l
}

// A phase is a load on one kind of link.
type phase struct {
	load
	latency, perByte float64
}

func (c *Links) insideNode(l load) phase {
	if l.rounds > 1 && (l.joined || l.neighbour) {
		return phase{l, c.InsideLatency, mul(c.InsideByte, relayFactor)}
	}
	return phase{l, c.InsideLatency, c.InsideByte}
}

// acrossNetwork takes the number of a node's members that send at once.
func (c *Links) acrossNetwork(l load, senders int) phase {
	perByte := mul(c.NetworkByte, max(1, float64(senders)/c.NICs))
	if !l.neighbour {
		perByte = mul(perByte, distantFactor)
	}
	return phase{l, c.NetworkLatency, perByte}
}

// phases returns the one or two phases of an algorithm that is a candidate.
func (c *Links) phases(p Problem, a Algorithm, s shape) []phase {
	k, b := p.Kind, float64(p.Bytes)
	if a != TwoLevel && a != TwoLevelRing {
		l := loadOf(k, a, s.members, b)
		if k == AllToAll && a == Direct {
			l.messages -= mul(float64(p.OneWay), 0.5)
		}
		switch {
		case s.nodes == 1:
			return []phase{c.insideNode(l)}
		case l.neighbour || k.Rooted() && a != Recursive:
			return []phase{c.acrossNetwork(l, 1)}
		}
		return []phase{c.acrossNetwork(l, s.largest)}
	}
	between, inside := levels(k, a, s.largest)
	local := loadOf(k, inside, s.largest, b)
	switch k {
	case Broadcast, Reduce:
		local = loadOf(AllGather, inside, s.largest, b).then(loadOf(Scatter, Direct, s.largest, b))
	case AllToAll:
		local = loadOf(k, inside, s.largest, b/float64(s.nodes))
		local.copies = float64(s.members)
	}
	if s.nodes == 2 {
		between = Direct
	}
	// The smallest node has the fewest members to share its traffic.
	remote := loadOf(k, between, s.nodes, b/float64(s.smallest))
	remote.neighbour = remote.neighbour || s.nodes == 2
	if s.smallest != s.largest {
		remote.messages = mul(remote.messages, float64(s.largest))
	}
	local.joined = true
	if !freeBlocks(k) {
		local.packed = local.bytes
		if remote.joined {
			remote.packed = remote.bytes
		}
		if p.Uneven { // equal blocks lie at even distances, and one copy takes them all
			local.copies = float64(2 * s.members)
		}
	}
	return []phase{c.insideNode(local), c.acrossNetwork(remote, s.smallest)}
}

// seconds estimates the time of phases that are cut into segments. The slowest
// phase sets the pace, and the other shows for one segment only.
func (c *Links) seconds(k Kind, s shape, phases []phase, segments float64) float64 {
	var fixed, slowest, all float64
	for _, p := range phases {
		stream := mul(p.bytes, p.perByte)
		if segments > 1 && p.joined {
			p.packed = p.bytes
		}
		stream += mul(p.packed, c.PackByte)
		if k.Combines() {
			perByte := c.MergeByte
			if s.nodes == 1 && p.largest/segments <= cachedMerge {
				perByte = c.CachedMergeByte
			}
			stream += mul(p.bytes-p.copied, perByte)
		}
		fixed += mul(p.rounds, p.latency) + mul(mul(p.messages, segments), c.PerMessage)
		fixed += mul(mul(p.copies, segments), c.PerCopy)
		if k == AllToAll && p.joined {
			fixed += mul(p.rounds, relayStall)
		}
		fixed += mul(p.fill, c.PerMessage+stream/segments)
		slowest, all = max(slowest, stream), all+stream
	}
	return fixed + slowest + (all-slowest)/segments
}

// estimate returns the best number of segments for a candidate, and its time.
func (c *Links) estimate(p Problem, a Algorithm, s shape) (segments int, time float64) {
	if s.members < 2 {
		return 1, 0
	}
	k, ps := p.Kind, c.phases(p, a, s)
	messages := 0
	for _, p := range ps {
		messages += int(p.messages)
	}
	segments, time = 1, c.seconds(k, s, ps, 1)
	for n := 2; n <= maxSegments && n*messages <= maxMessages; n *= 2 {
		// More segments are more to schedule, so they must gain something.
		if t := c.seconds(k, s, ps, float64(n)); t < mul(time, 0.98) {
			segments, time = n, t
		}
	}
	return segments, time
}
