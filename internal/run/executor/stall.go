package executor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/celerity-go/celerity/instrgraph"
)

// A Status says what an executor is waiting for.
type Status struct {
	Stalled time.Duration // the time since anything last happened
	// OwnWork is set if a kernel or a host task is running, and Saving if one of
	// those reads or writes a file.
	OwnWork, Saving bool
	// Peers is set if other ranks are awaited, as they may be by a collective host task.
	Peers   bool
	Awaited string // describes to the user what is being waited for
}

// Status says what the executor is waiting for, or is zero if something has happened
// within the given time. Only a function given to [Inbox.Visit] may call it.
func (e *Executor) Status(within time.Duration) (s Status) {
	if e.waiter.stalled() < within {
		return s
	}
	s = Status{Stalled: e.waiter.stalled(), Peers: e.messages > 0 || e.protocol.Busy(), Awaited: e.stallReport()}
	own := e.ops + e.background
	for id := e.nodes.oldest; id <= e.nodes.newest; id++ {
		n := e.nodes.get(id)
		if n == nil || n.Kind != instrgraph.Host || n.blockers > 0 || slices.Contains(e.gated, n) {
			continue
		}
		s.Saving = s.Saving || n.savesOrLoads()
		if n.task.Collective && e.ranks > 1 {
			s.Peers = true
			own--
		}
	}
	s.OwnWork = own > 0
	return s
}

// stallReport says what a rank that makes no progress is waiting for.
func (e *Executor) stallReport() string {
	const most = 8
	var waits []string
	for id := e.nodes.oldest; id <= e.nodes.newest && len(waits) < most; id++ {
		if n := e.nodes.get(id); n != nil && n.blockers == 0 {
			waits = append(waits, fmt.Sprintf("%s, for %s", n.awaited(), n.task))
		}
	}
	if peers := e.protocol.Awaited(); len(peers) > 0 {
		waits = append(waits, fmt.Sprintf("word from the ranks %v that they have come as far", peers))
	}
	if len(waits) == 0 {
		return "the program to submit a task"
	}
	return strings.Join(waits, "; ")
}

func (n *node) awaited() string {
	switch n.Kind {
	case instrgraph.Send:
		return fmt.Sprintf("rank %d to take %d bytes", n.Peer, n.Bytes)
	case instrgraph.Receive:
		return fmt.Sprintf("%d bytes from rank %d", n.Bytes, n.Peer)
	case instrgraph.Vendor:
		return fmt.Sprintf("the other ranks to join %s", n.Vendor)
	case instrgraph.Host, instrgraph.Check, instrgraph.Launch, instrgraph.Library:
		return fmt.Sprintf("the chunk %s to finish", n.Chunk)
	}
	return fmt.Sprintf("a %s to finish", n.Kind)
}
