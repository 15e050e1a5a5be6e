package particles

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// A flow is the particles that go from one device to another in one move.
type flow struct {
	sender, receiver int
	at, count        int // where the sender has them among those that leave it, and how many
}

func (f flow) compare(o flow) int { return cmp.Or(f.sender-o.sender, f.receiver-o.receiver) }

// A channel is the room for a flow, in its sender's outbox and in its receiver's inbox. All of
// that room travels, so that the messages of a step are those of the step before.
type channel struct {
	flow
	room    room
	out, in int // where the room begins in the two boxes
	idle    int // for how many moves it has carried nothing
}

var channelMargin = margin{part: 32, roots: 2}

// A channel is closed after so many idle moves.
const longestIdle = 32

// channels is all those of a set, with what follows from their sizes.
type channels struct {
	list       []channel // by sender, and then by receiver
	byReceiver []int     // indices into the list
	// These are the shares of the two boxes, and of the channels by either end.
	outbox, inbox, sending, receiving rangemapper.Shares
	below                             []int // the room in each inbox for lower devices
	route                             celerity.Route
}

// fit gives each flow a channel. The flows are in the order of the list.
func (cs *channels) fit(flows []flow, devices int) {
	old, changed := cs.list, cs.below == nil
	cs.list = make([]channel, 0, max(len(old), len(flows)))
	for len(old)+len(flows) > 0 {
		var c channel
		switch {
		case len(old) == 0 || len(flows) > 0 && flows[0].compare(old[0].flow) < 0:
			c.flow, flows = flows[0], flows[1:]
		case len(flows) == 0 || flows[0].compare(old[0].flow) > 0:
			c, old = old[0], old[1:]
			c.count, c.idle = 0, c.idle+1
		default:
			c, old = old[0], old[1:]
			c.flow, c.idle, flows = flows[0], 0, flows[1:]
		}
		changed = c.room.fit(c.count, channelMargin) || changed
		if c.idle == longestIdle {
			changed = true
		} else {
			cs.list = append(cs.list, c)
		}
	}
	if changed {
		cs.layOut(devices)
	}
}

// layOut places the channels in the boxes. An inbox is in the order of the senders.
func (cs *channels) layOut(devices int) {
	outbox, inbox, sending, receiving := make([]int, devices), make([]int, devices), make([]int, devices), make([]int, devices)
	cs.below, cs.byReceiver = make([]int, devices), make([]int, len(cs.list))
	out, in := 0, 0
	for i := range cs.list {
		c := &cs.list[i]
		c.out, out, cs.byReceiver[i] = out, out+c.room.size, i
		outbox[c.sender], inbox[c.receiver] = outbox[c.sender]+c.room.size, inbox[c.receiver]+c.room.size
		sending[c.sender]++
		receiving[c.receiver]++
		if c.sender < c.receiver {
			cs.below[c.receiver] += c.room.size
		}
	}
	slices.SortStableFunc(cs.byReceiver, func(a, b int) int { return cs.list[a].receiver - cs.list[b].receiver })
	transfers := make([]celerity.Transfer, len(cs.list))
	for _, i := range cs.byReceiver {
		c := &cs.list[i]
		c.in, in = in, in+c.room.size
		transfers[i] = celerity.Transfer{From: c.out, To: c.in, Count: c.room.size}
	}
	cs.outbox, cs.inbox = rangemapper.NewShares(outbox), rangemapper.NewShares(inbox)
	cs.sending, cs.receiving = rangemapper.NewShares(sending), rangemapper.NewShares(receiving)
	cs.route = celerity.NewRoute(cs.inbox, cs.outbox, transfers)
}
