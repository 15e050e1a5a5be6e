package particles

import (
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file makes a set a member of a division.

func (s *set[T]) counts() []int { return s.held.counts }

// particleBytes counts a particle in the list and in its spare, with its key and its places in the orders.
func (s *set[T]) particleBytes() int { return 2*int(unsafe.Sizeof(*new(T))) + 12 }

func (s *set[T]) listBytes() int {
	m := &s.mover
	return s.held.bytes() + m.spare.bytes() + m.keys.bytes() + m.order.bytes() + m.otherOrder.bytes()
}

func (s *set[T]) survey(rows profile, now cuts) profile {
	s.q.Helper()
	bands, owned := make([]cellRun, 0, len(rows)), make([]int, len(now)-1)
	for d := range owned {
		owned[d] = now[d+1] - now[d]
		for band, first := now[d], rows[now[d]]; band < now[d+1]; band++ {
			bands = append(bands, cellRun{d, (rows[band] - first) * s.perRow(), (rows[band+1] - first) * s.perRow()})
		}
	}
	found := s.slotsOf(bands, rangemapper.NewShares(owned))
	if found == nil {
		return nil
	}
	before := make(profile, len(rows))
	for band, run := range found {
		before[band+1] = before[band] + int(run.Hi-run.Lo)
	}
	return before
}

//celerity:kernel
type countKeys struct {
	jobReader[stretch]
	Keys   buffer.Read1[uint32]
	Counts buffer.Sum1[int]
	Least  int
}

func (k *countKeys) Run(job, block int) {
	lo, hi := k.Jobs.At(job).Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		k.Counts.Add(int(k.Keys.At(i))-k.Least, 1)
	}
}

// surveyList is survey for particles that are not in the set yet, and fill their list.
func (s *set[T]) surveyList(of *list[T], rows profile) profile {
	s.q.Helper()
	// If each band passes for a slab, and none for a device's own, then a particle's fate is its band.
	bands, stretches := make([]slab, len(rows)-1), make([]stretch, of.shares.Devices())
	for band := range bands {
		bands[band].Cells.First = rows[band] * s.perRow()
	}
	for d := range stretches {
		share := of.shares.Of(d)
		stretches[d] = stretch{Extent: radix.Extent{First: share.Lo(0), Count: share.Count()}, Filled: share.Count()}
	}
	var keys list[uint32]
	keys.resize(s.layout, of.shares, keysName)
	slabs, counts, j := buffer.From1(s.q, bands), buffer.New1[int](s.q, len(bands)+otherFates), newJobs(s.layout, stretches, s.t.Each, of.shares)
	s.locate(j, slabs, of, &keys)
	celerity.For2(s.q, j.items(), countKeys{j.read(), keys.Read(j.on(keys.shares)), counts.Reduce(rangemapper.All()), s.bins})
	future := celerity.FenceCounts(s.q, counts)
	freeAll(keys, slabs, counts, j.table)
	found, err := future.Wait()
	if err != nil {
		return nil
	}
	before := make(profile, len(rows))
	for band := range bands {
		before[band+1] = before[band] + found[band]
	}
	return before
}

// A cell's ordinal is the number of the set's particles that come before it. No cut changes that,
// so it is the form in which the starts of the cells go from one device to another.

// ordinals is what the two kernels that translate them share.
type ordinals struct {
	Slabs buffer.Read1[slab]
	Parts buffer.Read1[radix.Extent] // each device's particles, in the order of the set
}

//celerity:kernel
type toOrdinals struct {
	ordinals
	Starts   buffer.Read2[int32]
	Ordinals buffer.Write1[int]
}

func (k *toOrdinals) Run(device, cell int) {
	if own := k.Slabs.At(device).Cells; cell < own.Count {
		k.Ordinals.Set(own.First+cell, k.Parts.At(device).First+int(k.Starts.At(device, cell)))
	}
}

//celerity:kernel
type fromOrdinals struct {
	ordinals
	Ordinals buffer.Read1[int]
	Starts   buffer.Write2[int32]
}

func (k *fromOrdinals) Run(device, cell int) {
	own, part := k.Slabs.At(device).Cells, k.Parts.At(device)
	start := part.Count
	if cell < own.Count {
		start = k.Ordinals.At(own.First+cell) - part.First
	}
	k.Starts.Set(device, cell, int32(start))
}

// recut takes whole cells to other devices. No particle changes its cell or its place in the
// order, so this is safe between a kernel that changes positions and the next Move. Accessors
// stay valid, and so the snapshots that those may read go along.
func (s *set[T]) recut(rows rangemapper.Shares, counts []int) {
	q, own := s.q, s.t.Own
	q.Helper()
	var inUse []*snapshot[T]
	s.snapshots = slices.DeleteFunc(s.snapshots, func(c *snapshot[T]) bool {
		if c.moves == s.moves {
			inUse = append(inUse, c)
		}
		return c.moves == s.moves
	})
	s.freeWorkspace()
	old, flat := s.held, buffer.New1[int](q, s.cells.Count()).Named("ordinals of cells")
	oldParts, newParts := rangemapper.NewShares(old.counts), rangemapper.NewShares(counts)
	from, to := s.t.Extents(oldParts), s.t.Extents(newParts)
	celerity.For2(q, old.starts.Bounds(), toOrdinals{ordinals{s.slabs.Read(own), from.Read(own)}, old.starts.Read(own), flat.Overwrite(s.byCells())})
	freeAll(old.starts, s.slabs)

	s.setRows(rows)
	s.held = store[T]{counts: counts, starts: radix.NewStarts(s.t, s.bins)}
	celerity.For2(q, s.held.starts.Bounds(), fromOrdinals{ordinals{s.slabs.Read(own), to.Read(own)}, flat.Read(s.byCells()), s.held.starts.Overwrite(own)})
	freeAll(flat, from, to)

	s.held.resize(s.layout, s.held.sharesFor(counts), listName)
	var transfers []celerity.Transfer
	for ordinal := 0; ordinal < oldParts.Len(); {
		sender, receiver := oldParts.Owner(ordinal), newParts.Owner(ordinal)
		sent, received := oldParts.Of(sender), newParts.Of(receiver)
		t := celerity.Transfer{
			From:  old.shares.Of(sender).Lo(0) + ordinal - sent.Lo(0),
			To:    s.held.shares.Of(receiver).Lo(0) + ordinal - received.Lo(0),
			Count: min(sent.Hi(0), received.Hi(0)) - ordinal,
		}
		transfers, ordinal = append(transfers, t), ordinal+t.Count
	}
	route := celerity.NewRoute(s.held.shares, old.shares, transfers)
	celerity.Exchange(q, s.held.Buffer1, old.Buffer1, route)
	old.passOn(&s.held.list, &s.byRows)
	s.writeTable()

	for _, c := range inUse {
		before := c.list
		*c = *s.newSnapshot(c.radius)
		s.fit(c)
		celerity.Exchange(q, c.Buffer1, before.Buffer1, route)
		before.passOn(&c.list, &c.around)
	}
	s.snapshots = inUse
}

// byCells returns the mapper that gives each device its part of a list of all cells.
func (l *layout) byCells() rangemapper.Mapper {
	cells := make([]int, l.rows.Devices())
	for d := range cells {
		cells[d] = l.rows.Of(d).Count() * l.perRow()
	}
	return rangemapper.PerDevice(l.t.Each, rangemapper.NewShares(cells))
}
