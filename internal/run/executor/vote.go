package executor

import (
	"time"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A heldVote is a rank's vote on whether to stop the time loop, which is held back until
// the steps submitted before it have run. There is only one, since the program waits
// for each vote before it submits the next.
type heldVote struct {
	*agreement.Agreement
	behind       *node // the newest node that the vote waits for; nil once the vote is cast
	before, last int   // the IDs of the newest nodes at the previous vote, and at this one
}

// A vote is cast anyway once a rank has waited this long for a host task, which
// may be waiting for the program.
const votePatience = 10 * time.Second

func (e *Executor) admitVote(a *agreement.Agreement) error {
	if a.Census != nil {
		return e.admitCensus(a.Census)
	}
	e.vote = heldVote{Agreement: a, before: e.vote.last, last: e.nodes.newest}
	return e.advanceVote(e.nodes.newest)
}

// advanceVote finds the newest node up to an ID that holds the vote up, or else casts it.
func (e *Executor) advanceVote(id int) error {
	for ; id >= e.nodes.oldest; id-- {
		if n := e.nodes.get(id); n != nil && e.vote.waitsFor(n) {
			e.vote.behind = n
			return nil
		}
	}
	e.vote.behind, e.vote.Tiled = nil, e.tiler.deepUntil > e.vote.before
	return e.protocol.Enter(e.vote.Agreement)
}

// waitsFor reports whether the vote must wait for a node. A slow host task
// must not stall the time loop, so it counts only if those of later steps are
// queueing up behind it.
func (v *heldVote) waitsFor(n *node) bool {
	if n.Kind != instrgraph.Host {
		return n.Kind == instrgraph.Launch || n.Kind == instrgraph.Library
	}
	if n.id > v.before || n.savesOrLoads() {
		return false
	}
	for edge := n.successors.first; edge != nil; edge = edge.next {
		if edge.to.Kind == instrgraph.Host && edge.to.id > v.before {
			return true
		}
	}
	return false
}

// savesOrLoads reports whether a host task is one of the runtime's own.
func (n *node) savesOrLoads() bool { return n.task.Title != "" }
