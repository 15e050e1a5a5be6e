package executor

import (
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/agreement"
	"github.com/celerity-go/celerity/internal/digest"
	"github.com/celerity-go/celerity/internal/transport"
)

// sequenceTags is how many messages one rank sends another before a tag comes
// round again.
const sequenceTags = 1 << 13

// channels gives messages their tags. Both ends generate the messages between
// two ranks in the same order, so counting them is enough.
type channels struct {
	counts   map[channel]*int
	inFlight map[ticket]int // the latest node that has each
	classes  int
}

type channel struct {
	peer int32
	send bool
}

type ticket struct {
	channel
	sequence int32
}

func newChannels(info transport.Info) channels {
	return channels{counts: map[channel]*int{}, inFlight: map[ticket]int{}, classes: (info.Tags - agreement.Tags) / sequenceTags}
}

func ticketOf(n *node) ticket {
	return ticket{channel{int32(n.Peer), n.Kind == instrgraph.Send}, int32((n.tag - agreement.Tags) % sequenceTags)}
}

// assign sets a message's tag, and returns the node that must finish first
// because it may have the same one, or 0.
//
// The size is part of the tag. If ranks diverge, their messages then tend not
// to match at all, and the error is the one that names the task.
func (c *channels) assign(n *node) (previous int) {
	key := channel{int32(n.Peer), n.Kind == instrgraph.Send}
	count := c.counts[key]
	if count == nil {
		count = new(int)
		c.counts[key] = count
	}
	class := int(digest.Mix(0, uint64(n.Bytes)) % uint64(c.classes))
	n.tag = agreement.Tags + class*sequenceTags + *count%sequenceTags
	*count++
	t := ticketOf(n)
	previous, c.inFlight[t] = c.inFlight[t], n.id
	return previous
}

func (c *channels) release(n *node) {
	if t := ticketOf(n); c.inFlight[t] == n.id {
		delete(c.inFlight, t)
	}
}
