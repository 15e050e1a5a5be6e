package command

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// postTransfers emits the messages of an exchange. Unlike all others they leave from one
// place and arrive at another, but each end needs to know only its own. The transfers within
// the rank are copies, which belong to its Execute command.
func (g *Generator) postTransfers(t *task.Task, transfers mapping.Routed) {
	src, dst := t.Accesses[0].Buffer, t.Accesses[1].Buffer
	lo, hi := g.topology.DevicesOf(g.rank)
	to := address{fresh: g.recent.wrote(src)}
	for _, x := range transfers.Sent(lo, hi) {
		if to.peer, to.chunks = g.topology.RankOf(x.Receiver), uint64(x.Receiver); to.peer != g.rank {
			g.mail.out.add(to, route.Leg{}, 0, src, grid.Span(x.From, x.From+x.Count).Region())
		}
	}
	for _, x := range transfers.Received(lo, hi) {
		if to.peer, to.chunks = g.topology.RankOf(x.Sender), uint64(x.Receiver); to.peer != g.rank {
			g.mail.in.add(to, route.Leg{}, x.Receiver-lo, dst, grid.Span(x.To, x.To+x.Count).Region())
		}
	}
	g.post(&g.mail)
}
