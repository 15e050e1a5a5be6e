package instr

import (
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// moves reports whether an access moves its buffer to the task's split. That is a write
// that keeps the values, so no other array is valid afterwards.
func moves(t *task.Task, a *task.Access) bool {
	return t.Kind == taskgraph.Collective && a.Mode == access.Write
}

// fetch carries out a task that runs no code. It brings the regions of its first
// access to the devices. If it has a second, their rows are summed into that.
//
// A device's only row serves as its partial result, with no copy. That is sound
// because the next task reads all of the sum.
func (ln *launcher) fetch(e emitter, c *command.Execute) {
	b := ln.buffers.byID[e.task.Accesses[0].Buffer.ID]
	for dev, chunks := range byDevice(c.Chunks) {
		r := regionOf(chunks, 0)
		if r.Empty() {
			continue
		}
		array := ln.buffers.ensure(e, b, memoryOf(dev), r)
		e.refresh(b, array, r)
		if moves(e.task, &e.task.Accesses[0]) {
			array.resident.wrote(r)
			array.resident.wroteIn = ln.buffers.compiled
		}
		if len(e.task.Accesses) == 1 {
			continue
		}
		sum, rows := &e.task.Accesses[1], r.Bounds()
		row := func(i int) Array {
			box := rows.With(0, i, i+1)
			return windowAt(array.At(box), box.Region(), sum.Buffer.Bounds, b.ElemSize)
		}
		total := row(rows.Lo(0))
		for i := rows.Lo(0) + 1; i < rows.Hi(0); i++ {
			into := total
			if total.window != nil {
				into = ln.scratch.take(e, b, array.Memory, region.Layout{Box: total.Box}, b.ElemSize)
			}
			e.add(into, total, row(i), total.Box, sum.Operator.Number)
			total = into
		}
		ln.buffers.byID[sum.Buffer.ID].setPartial(command.Partial{ID: c.Partials[1], Device: dev}, total)
	}
}
