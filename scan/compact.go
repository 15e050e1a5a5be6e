package scan

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// Compact returns a new buffer with those elements of src for which keep is true, in their
// order. It waits for their number. A dry run has none to wait for, and takes all to be kept.
func Compact[T any](q *celerity.Queue, src buffer.Buffer1[T], keep buffer.Buffer1[bool]) (buffer.Buffer1[T], error) {
	q.Helper()
	var none buffer.Buffer1[T]
	n := src.Bounds().Len(0)
	if keep.Bounds() != src.Bounds() {
		return none, fmt.Errorf("scan.Compact has %d elements, and %d flags for them", n, keep.Bounds().Len(0))
	}
	t, shares := radix.NewTeam(q), rangemapper.EvenShares(n, q.AllDevices())
	if err := radix.CheckLength(radix.Longest(shares), "elements"); err != nil {
		return none, fmt.Errorf("scan.Compact: %w", err)
	}
	tally, starts, from := radix.NewTally(t, t.Blocks(radix.Longest(shares)), 1), radix.NewStarts(t, 1), t.Extents(shares)
	defer tally.Free()
	defer starts.Free()
	defer from.Free()
	own := rangemapper.PerDevice(t.Each, shares)
	flags := flagged{keep.Read(own), from.Read(t.Own), tally.Blocks}
	celerity.For2(q, tally.Range(), countKept{flags, tally.Counter()})
	placer := tally.Sum(starts)

	counts, err := celerity.FenceCounts(q, starts).Wait()
	if err == nil {
		lengths := make([]int, q.AllDevices())
		for d := range lengths {
			lengths[d] = int(counts[2*d+1])
		}
		shares = rangemapper.NewShares(lengths)
	} else if !errors.Is(err, celerity.ErrDryRun) {
		return none, err
	}
	// Each device's elements stay with it, until a task needs them elsewhere.
	kept, to := buffer.New1[T](q, shares.Len()), t.Extents(shares)
	defer to.Free()
	celerity.For2(q, tally.Range(), copyKept[T]{flags, placer, src.Read(own), kept.Overwrite(rangemapper.PerDevice(t.Each, shares)), to.Read(t.Own)})
	return kept, nil
}

// flagged is what both kernels need to walk through a block.
type flagged struct {
	Keep   buffer.Read1[bool]
	From   buffer.Read1[radix.Extent]
	Blocks int
}

//celerity:kernel
type countKept struct {
	flagged
	Counter radix.Counter
}

func (k *countKept) Run(device, block int) {
	var count int32
	lo, hi := k.From.At(device).Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		if k.Keep.At(i) {
			count++
		}
	}
	k.Counter.Begin(device, block)
	k.Counter.Add(device, block, 0, count)
}

//celerity:kernel
type copyKept[T any] struct {
	flagged
	Placer radix.Placer
	In     buffer.Read1[T]
	Out    buffer.Write1[T]
	To     buffer.Read1[radix.Extent]
}

func (k *copyKept[T]) Run(device, block int) {
	k.Placer.Begin(device, block)
	place := k.To.At(device).First + k.Placer.Next(device, block, 0)
	lo, hi := k.From.At(device).Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		if k.Keep.At(i) {
			k.Out.Set(place, k.In.At(i))
			place++
		}
	}
}
