package collectivetest

import (
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

type steps = []collective.Step

func send(peer int, blocks ...int) collective.Step {
	return collective.Step{Op: collective.Send, Peer: peer, Blocks: blocks}
}

func receive(peer int, blocks ...int) collective.Step {
	return collective.Step{Op: collective.Receive, Peer: peer, Blocks: blocks}
}

func merge(peer int, blocks ...int) collective.Step {
	return collective.Step{Op: collective.Merge, Peer: peer, Blocks: blocks}
}

func TestBrokenSchedulesAreRejectedForTheirFault(t *testing.T) {
	for _, c := range []struct {
		want     string
		kind     collective.Kind
		schedule []steps
	}{
		{"meets no receive", collective.Broadcast, []steps{{send(1, 0, 1)}, {}}},
		{"meets no send", collective.Broadcast, []steps{{}, {receive(0, 0, 1)}}},
		{"expects the blocks", collective.Broadcast, []steps{{send(1, 0), send(1, 1)}, {receive(0, 1), receive(0, 0)}}},
		{"do not ascend", collective.Broadcast, []steps{{send(1, 1, 0)}, {receive(0, 1, 0)}}},
		{"has the peer 0", collective.Broadcast, []steps{{send(0, 0)}, {}}},
		{"has no blocks", collective.Broadcast, []steps{{send(1)}, {receive(0)}}},
		{"does not belong", collective.Broadcast, []steps{{send(1, 0, 1)}, {merge(0, 0, 1)}}},
		{"ends without block 1", collective.Broadcast, []steps{{send(1, 0)}, {receive(0, 0)}}},
		{"which it has", collective.Broadcast, []steps{{send(1, 0, 1), send(1, 1)}, {receive(0, 0, 1), receive(0, 1)}}},
		{"which it lacks", collective.Broadcast, []steps{{send(1, 0, 1, 2)}, {send(2, 0, 1, 2), receive(0, 0, 1, 2)}, {receive(1, 0, 1, 2)}}},
		{"twice", collective.Reduce, []steps{{merge(1, 0, 1), merge(1, 1)}, {send(0, 0, 1), send(0, 1)}}},
		{"1 of 2 contributions", collective.Reduce, []steps{{receive(1, 0, 1)}, {send(0, 0, 1)}}},
		{"another expression", collective.AllReduce, []steps{{send(1, 0, 1), merge(1, 0, 1)}, {send(0, 0, 1), merge(0, 0, 1)}}},
		{"deadlock", collective.AllReduce, []steps{{merge(1, 0, 1), send(1, 0, 1)}, {merge(0, 0, 1), send(0, 0, 1)}}},
		// This one would end if sends were buffered.
		{"deadlock", collective.AllReduce, []steps{{send(1, 0), receive(1, 0)}, {send(0, 0), receive(0, 0)}}},
	} {
		err := Check(collective.Problem{Kind: c.kind, Nodes: make([]int, len(c.schedule))}, c.schedule)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v %v: got %v, want %q", c.kind, c.schedule, err, c.want)
		}
	}
}

// Both ends are dropped, so only the symbols can show the loss.
func TestNoMessageOfAnyScheduleCanBeDropped(t *testing.T) {
	for _, kind := range collective.Kinds {
		p := collective.Problem{Kind: kind, Nodes: []int{0, 1, 0, 2, 1, 0}, Root: 4}
		for _, a := range collective.Candidates(p) {
			whole := Schedule(p, a)
			for from := range whole {
				sent := make([]int, len(whole))
				for i, s := range whole[from] {
					if s.Op != collective.Send {
						continue
					}
					var receives []int
					for j, r := range whole[s.Peer] {
						if r.Op != collective.Send && r.Peer == from {
							receives = append(receives, j)
						}
					}
					j := receives[sent[s.Peer]]
					sent[s.Peer]++
					broken := slices.Clone(whole)
					broken[from] = slices.Concat(whole[from][:i], whole[from][i+1:])
					broken[s.Peer] = slices.Concat(whole[s.Peer][:j], whole[s.Peer][j+1:])
					if Check(p, broken) == nil {
						t.Errorf("%v by %s passes without step %d of member %d", kind, a, i, from)
					}
				}
			}
		}
	}
}
