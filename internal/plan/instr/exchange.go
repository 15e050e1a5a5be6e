package instr

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/command"
)

// exchange carries out the transfers of an exchange that stay within the rank. It also makes
// the arrays at both ends of the others, whose pushes and awaits come next.
func (ln *launcher) exchange(e emitter, c *command.Execute, transfers mapping.Routed) {
	src, dst := ln.buffers.accessed[0], ln.buffers.accessed[1]
	ln.provide(e, c)
	sources, targets := make([]*resident, len(c.Chunks)), make([]*resident, len(c.Chunks))
	for i := range c.Chunks { // each device has one
		p := &piece{Chunk: c.Chunks[i]}
		if read := p.Regions[0]; !read.Empty() {
			sources[i] = ln.ownArray(e, src, p, 0)
			e.refresh(src, sources[i].Array, read)
			// A push looks for its data where that was written, which zeros never were.
			sources[i].wrote(src.valid.Where(read, func(v validity) bool { return v.memories == 0 }))
		}
		if !p.Regions[1].Empty() {
			targets[i] = ln.ownArray(e, dst, p, 1)
			targets[i].wroteIn = ln.buffers.compiled
		}
	}
	first, copies := c.Chunks[0].Box.Lo(0), copier{emitter: e}
	for _, x := range transfers.Sent(first, first+len(c.Chunks)) {
		if i := x.Receiver - first; i >= 0 && i < len(targets) {
			from, to := grid.Span(x.From, x.From+x.Count), grid.Span(x.To, x.To+x.Count)
			copies.add(targets[i].Array, windowAt(sources[x.Sender-first].At(from), from.Region(), to, src.ElemSize), to)
			targets[i].wrote(to.Region())
		}
	}
	copies.flush()
}
