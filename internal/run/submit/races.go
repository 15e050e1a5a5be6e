package submit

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

// sendCheckedKernel sends a kernel, and the host tasks that judge it.
func (c *checker) sendCheckedKernel(t *task.Task, hash uint64) {
	pairs := contestedPairs(t)
	after := c.followElements(t)
	defer after()
	var touches *access.Touches
	if pairs != nil {
		c.window.close() // which rank has which element must be known now
		touches = access.NewTouches(pairs, itemsOf(t, c.Number))
	}
	t.Touches = touches
	c.sendKernel(t, t.Site, hash)
	for i := range pairs {
		c.findRaces(t, touches, &pairs[i])
	}
}

// contestedPairs returns the pairs of a reading and a writing access whose regions overlap.
func contestedPairs(t *task.Task) (pairs []access.Pair) {
	for r := range t.Accesses {
		for w := range t.Accesses {
			// With one mapper for both, a chunk reads only what no other may write.
			reader, writer := &t.Accesses[r], &t.Accesses[w]
			if reader.Mode != access.Read || !writer.Mode.Writes() || reader.Buffer != writer.Buffer || reader.Mapper == writer.Mapper {
				continue
			}
			if both := reader.Region.Intersect(writer.Region); !both.Empty() {
				pairs = append(pairs, access.Pair{Reader: r, Writer: w, Contested: both})
			}
		}
	}
	return pairs
}

// itemsOf counts the items of a kernel that a rank runs.
func itemsOf(t *task.Task, rank int) (count int) {
	for c := range t.Split.ChunksOf(rank) {
		items := t.Items(c.Box)
		count += items.Count()
	}
	return count
}

// A writer is an element of a shadow: the item that wrote the buffer's element, if one did.
type writer struct {
	item   [3]int
	exists bool
}

func writerOf(shadow *access.Accessor, i [3]int) *writer {
	return (*writer)(shadow.At3(i[0], i[1], i[2], unsafe.Sizeof(writer{}), false))
}

// findRaces submits the two host tasks that compare the reads and the writes of a pair.
func (c *checker) findRaces(kernel *task.Task, touches *access.Touches, p *access.Pair) {
	b := kernel.Accesses[p.Writer].Buffer
	shadow := newShadow[writer](c, b, "writers of a checked kernel")
	reads, writes := kernel.Distribution(p.Reader), kernel.Distribution(p.Writer)
	submitCheck(c, kernel, b, func(h *withShadow) error {
		if err := c.await(touches.Complete); err != nil {
			return err
		}
		for _, w := range p.Writes {
			*writerOf(&h.Shadow, w.Element) = writer{w.Item, true}
		}
		return nil
	}, onRanks(writes, shadow, access.Write))
	// The second task claims the kernel's results, so that nothing reads them before it has run.
	submitCheck(c, kernel, b, func(h *withShadowAndData) error {
		dims := kernel.Split.Range.Dims()
		for _, r := range p.Reads {
			if w := writerOf(&h.Shadow, r.Element); w.exists && w.item != r.Item {
				return fmt.Errorf("item %v: %w", r.Item[:dims], watch.Race(kernel.Struct.Fields[p.Reader].Path, b, r.Element, false, w.item[:dims], true))
			}
		}
		p.Reads, p.Writes = nil, nil
		return nil
	}, onRanks(reads, shadow, access.Read), onRanks(writes, b, access.Write))
	c.free(shadow, kernel.Site)
}
