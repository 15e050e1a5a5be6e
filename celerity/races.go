package celerity

import (
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/watch"
)

// This file finds, in a checked run, an item that reads an element which an item
// of another chunk writes.
//
// Which elements a chunk really writes only its own rank knows. So after a kernel
// that reads and writes one buffer, each rank enters its writes in a shadow of
// that buffer, and then looks its reads up there. The shadow travels as any
// buffer does, so no rank holds more of it than its chunks touch.

// submitChecked submits a kernel, and the host tasks that judge it.
func (q *Queue) submitChecked(t *task.Task, hash uint64) {
	var pairs []access.Pair
	// A mapper that panics does so again in the scheduler, which explains it.
	_ = task.Guard(func() error { pairs = contestedPairs(t); return nil })
	defer q.followElements(t)()
	if t.Touches = nil; pairs == nil {
		q.rank.SubmitKernel(t, t.Site, hash)
		return
	}
	q.splits.settle() // which rank has which element must be known now
	kernel, touches := t.Shape(), access.NewTouches(pairs, itemsOf(t, q.Rank()))
	t.Touches = touches
	q.rank.SubmitKernel(t, t.Site, hash)
	for i := range pairs {
		q.judge(kernel, touches, &pairs[i])
	}
}

func contestedPairs(t *task.Task) (pairs []access.Pair) {
	for r := range t.Accesses {
		for w := range t.Accesses {
			// With one mapper for both, a chunk reads only what no other may write.
			reader, writer := &t.Accesses[r], &t.Accesses[w]
			if reader.Mode != access.Read || !writer.Mode.Writes() || reader.Buffer != writer.Buffer || reader.Mapper == writer.Mapper {
				continue
			}
			bounds := reader.Buffer.Bounds
			if both := t.Distribution(r).Total(bounds).Intersect(t.Distribution(w).Total(bounds)); !both.Empty() {
				pairs = append(pairs, access.Pair{Reader: r, Writer: w, Contested: both})
			}
		}
	}
	return pairs
}

func itemsOf(t *task.Task, rank int) (count int) {
	for c := range t.Split.ChunksOf(rank) {
		items := t.Items(c.Box)
		count += items.Count()
	}
	return count
}

// A writer is an element of a shadow.
type writer struct {
	item   [3]int
	exists bool
}

func writerOf(shadow *access.Accessor, i [3]int) *writer {
	return (*writer)(shadow.At3(i[0], i[1], i[2], unsafe.Sizeof(writer{}), false))
}

func (q *Queue) judge(kernel *task.Task, touches *access.Touches, p *access.Pair) {
	b := kernel.Accesses[p.Writer].Buffer
	shadow := newShadow[writer](q, b.Bounds, "writers of a checked kernel")
	reads, writes := kernel.Distribution(p.Reader), kernel.Distribution(p.Writer)
	submitCheck(q, kernel, b, func(t *withShadow) error {
		if err := q.rank.Await(touches.Complete); err != nil {
			return err
		}
		for _, w := range p.Writes {
			*writerOf(&t.Shadow, w.Element) = writer{w.Item, true}
		}
		return nil
	}, onRanks(writes, shadow, access.Write))
	// This claims the kernel's results, so that nothing reads them before its verdict.
	submitCheck(q, kernel, b, func(t *withShadowAndData) error {
		dims := kernel.Split.Range.Dims()
		for _, r := range p.Reads {
			if w := writerOf(&t.Shadow, r.Element); w.exists && w.item != r.Item {
				return fmt.Errorf("item %v: %w", r.Item[:dims], watch.Race(kernel.Struct.Fields[p.Reader].Path, b, r.Element, false, w.item[:dims], true))
			}
		}
		p.Reads, p.Writes = nil, nil
		return nil
	}, onRanks(reads, shadow, access.Read), onRanks(writes, b, access.Write))
	q.rank.Free(shadow, kernel.Site)
}
