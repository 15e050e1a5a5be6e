package main

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

func init() { register("huge", huge) }

// hugeLength is more than 2³¹, as a count of bytes and of items.
const hugeLength = 1<<31 + 1<<28 + 3

// markAt depends on every byte of an index, so that no misplaced block fits.
func markAt(i int) uint8 { return uint8(i + i>>8*3 + i>>16*5 + i>>24*7) }

//celerity:kernel
type mark struct{ Out buffer.Write1[uint8] }

func (k *mark) Run(i int) { k.Out.Set(i, markAt(i)) }

// audit adds up the indices of the elements that are right, each plus one.
//
//celerity:kernel
type audit struct {
	In    buffer.Read1[uint8]
	Right buffer.Sum[int]
}

func (k *audit) Run(i int) {
	if k.In.At(i) == markAt(i) {
		k.Right.Add(i + 1)
	}
}

// huge writes a buffer as one chunk on rank 0, and reads it as one chunk on the
// last rank. It then takes it through a file and a fence.
func huge(q *celerity.Queue) error {
	last := q.Ranks()*q.Devices() - 1
	b := buffer.New1[uint8](q, hugeLength)
	celerity.For1(q, b.Bounds(), mark{b.Overwrite(rangemapper.OneToOne())}, onDevice(q, 0))
	if err := auditOn(q, last, b); err != nil {
		return fmt.Errorf("after the transfer: %w", err)
	}
	npy.Save(q, "huge.npy", b)
	b.Free()
	loaded, err := npy.Load1[uint8](q, "huge.npy")
	if err != nil {
		return err
	}
	if err := auditOn(q, 0, loaded); err != nil {
		return fmt.Errorf("after loading: %w", err)
	}
	values, err := celerity.FenceBox(q, loaded, grid.Span(1, hugeLength)).Wait()
	for i, v := range values {
		if v != markAt(i+1) {
			return fmt.Errorf("the fence has %d for element %d", v, i+1)
		}
	}
	if err == nil {
		fmt.Println("right for", len(values)+1, "elements")
	}
	return err
}

func auditOn(q *celerity.Queue, device int, b buffer.Buffer1[uint8]) error {
	right := buffer.NewScalar[int](q)
	celerity.For1(q, b.Bounds(), audit{b.Read(rangemapper.OneToOne()), right.Reduce()}, onDevice(q, device))
	sum, err := celerity.FenceValue(q, right).Wait()
	if n := b.Bounds().Count(); err == nil && sum != n*(n+1)/2 {
		return fmt.Errorf("the right elements add up to %d, not %d", sum, n*(n+1)/2)
	}
	return err
}
