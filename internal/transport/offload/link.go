package offload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/transport"
)

const (
	// A member is at most one confirmation ahead of another, so two tags take turns.
	tags = 2 * int(scopes)
	// confirmationID is the ID of the link's own messages.
	confirmationID = math.MinInt32 / 2
)

// A Link is a transport that also carries out calls, one at a time.
type Link struct {
	transport.Transport
	info   transport.Info
	groups [scopes]group
	words  *[2]uint64 // the hash of the call, and what another member says that it is

	// Of the call in flight:
	posting  Posting
	id       int
	stage    stage
	distance int // to the members of this round of confirming
	messages int
}

// A group is the ranks that share a scope with this one.
type group struct {
	ranks         []int
	me            int
	calls         int
	communicators [libraries]Communicator
}

type stage uint8

const (
	idle stage = iota
	confirming
	running
	// diverged is for good. The comparison of tasks then ends the run, and names the task.
	diverged
)

// NewLink returns a link without communicators. nodes has the node of each rank.
func NewLink(net transport.Transport, nodes []int) (*Link, error) {
	words, err := hostmem.Alloc(int(unsafe.Sizeof([2]uint64{})))
	if err != nil {
		return nil, err
	}
	l := &Link{Transport: net, info: net.Info(), words: (*[2]uint64)(words)}
	l.info.Tags, l.info.Wakes = l.info.Tags-tags, false
	for rank, node := range nodes {
		l.groups[Job].add(rank, l.info.Rank)
		if node == nodes[l.info.Rank] {
			l.groups[Node].add(rank, l.info.Rank)
		}
	}
	return l, nil
}

func (g *group) add(rank, me int) {
	if rank == me {
		g.me = len(g.ranks)
	}
	g.ranks = append(g.ranks, rank)
}

// Members returns the ranks of a scope, in the order of a call's shares.
func (l *Link) Members(s Scope) []int { return l.groups[s].ranks }

// Add hands a communicator over to the link.
func (l *Link) Add(library Library, s Scope, c Communicator) { l.groups[s].communicators[library] = c }

// TouchesDevices reports whether any call may use device memory.
func (l *Link) TouchesDevices() bool {
	return l.groups[Job].communicators[NCCL] != nil || l.groups[Node].communicators[NCCL] != nil
}

func (l *Link) Info() transport.Info { return l.info }

// Post begins a call, whose ID Poll returns as it does a message's. The one
// before must be done.
func (l *Link) Post(id int, p Posting) error {
	if l.stage != idle || l.groups[p.Scope].communicators[p.Library] == nil {
		return fmt.Errorf("%s cannot start: another is in flight, or the library was not opened", p.Call)
	}
	l.groups[p.Scope].calls++
	l.posting, l.id, l.stage, l.distance, l.words[0] = p, id, confirming, 1, p.hash()
	return l.confirm()
}

// confirm begins a round, or after the last the call itself. A member speaks in a
// round only if all that it has heard agrees, so in the end it has heard from all.
func (l *Link) confirm() error {
	g := &l.groups[l.posting.Scope]
	n := len(g.ranks)
	if l.distance >= n {
		l.stage = running
		return l.explain(l.communicator().Start(l.posting))
	}
	send := transport.Message{ID: confirmationID, Tag: l.info.Tags + 2*int(l.posting.Scope) + g.calls%2, Bytes: 8}
	receive := send
	send.Peer, send.Data = g.ranks[(g.me+l.distance)%n], unsafe.Pointer(&l.words[0])
	receive.Peer, receive.Data = g.ranks[(g.me+n-l.distance)%n], unsafe.Pointer(&l.words[1])
	l.messages, l.distance = 2, 2*l.distance
	return errors.Join(l.Receive(receive), l.Send(send))
}

func (l *Link) communicator() Communicator {
	return l.groups[l.posting.Scope].communicators[l.posting.Library]
}

func (l *Link) explain(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", l.posting.Call, err)
	}
	return nil
}

func (l *Link) Poll(done []int) ([]int, error) {
	done, err := l.Transport.Poll(done)
	if err != nil || l.stage == idle {
		return done, err
	}
	if l.stage == confirming {
		all := len(done)
		done = slices.DeleteFunc(done, func(id int) bool { return id == confirmationID })
		l.messages -= all - len(done)
		switch {
		case l.messages > 0:
		case l.words[0] != l.words[1]:
			l.stage = diverged
		default:
			err = l.confirm()
		}
	}
	if err != nil || l.stage != running {
		return done, err
	}
	ended, err := l.communicator().Done()
	if ended {
		done, l.stage, l.posting = append(done, l.id), idle, Posting{}
	}
	return done, l.explain(err)
}

// Close closes the communicators last, when every rank has the verdict.
func (l *Link) Close(err error) error {
	verdict := l.Transport.Close(err)
	var first error
	for s, g := range l.groups {
		for library, c := range g.communicators {
			var offered Posting
			if p := l.posting; l.stage == confirming && p.Scope == Scope(s) && p.Library == Library(library) {
				offered = p
			}
			if c != nil {
				first = cmp.Or(first, c.Close(offered, verdict))
			}
		}
	}
	return cmp.Or(verdict, first, hostmem.Free(unsafe.Pointer(l.words), int(unsafe.Sizeof(*l.words))))
}
