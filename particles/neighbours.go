package particles

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// A snapshot is the copy of a set's list that kernels read their neighbours in. It has the
// indices of the list, so the table of cells serves for both, and the particles of the rows
// around a slab reach their device as any halo does.
type snapshot[T any] struct {
	list[T]
	radius        int
	moves         int32  // the set's, when the halos were last fitted
	halos         []halo // in the order of their owners
	owners        rangemapper.Shares
	copy          celerity.Route
	cells, around rangemapper.Mapper // of the table, and of the list
}

// A halo is some cells of one device that another reads.
type halo struct {
	cellRun
	reader int
	slots  slots // of the owner's share, which cover those cells' particles
}

// A cellRun is the cells from Lo up to Hi of one device.
type cellRun struct{ Owner, Lo, Hi int }

type slots struct{ Lo, Hi int32 }

// neighbours copies the list, and returns the mapper of the table and the accessor of the copy.
func (s *set[T]) neighbours(radius int) (rangemapper.Mapper, buffer.Read1[T]) {
	s.q.Helper()
	if radius < 0 {
		s.q.Fail(fmt.Errorf("the radius of a particle's neighbours, %d, is negative", radius))
		return ownCell, s.held.Read(s.byRows)
	}
	i := slices.IndexFunc(s.snapshots, func(c *snapshot[T]) bool { return c.radius == radius })
	if i < 0 {
		i, s.snapshots = len(s.snapshots), append(s.snapshots, s.newSnapshot(radius))
	}
	c := s.snapshots[i]
	if c.moves != s.moves {
		s.fit(c)
	}
	celerity.Exchange(s.q, c.Buffer1, s.held.Buffer1, c.copy)
	return c.cells, c.Read(c.around)
}

func (s *set[T]) newSnapshot(radius int) *snapshot[T] {
	c := &snapshot[T]{radius: radius, moves: s.moves - 1, cells: rangemapper.Periodic(rangemapper.Neighborhood(radius))}
	owned := make([]int, s.q.AllDevices())
	for reader := range owned {
		for rows := range c.cells.Map(s.rows.Of(reader), grid.Size(s.cells.Len(0))).Boxes() {
			for row := rows.Lo(0); row < rows.Hi(0); {
				owner := s.rows.Owner(row)
				first, end := s.rows.Of(owner).Lo(0), min(rows.Hi(0), s.rows.Of(owner).Hi(0))
				if owner != reader {
					c.halos = append(c.halos, halo{cellRun: cellRun{owner, (row - first) * s.perRow(), (end - first) * s.perRow()}, reader: reader})
					owned[owner]++
				}
				row = end
			}
		}
	}
	slices.SortStableFunc(c.halos, func(a, b halo) int { return a.Owner - b.Owner })
	c.owners = rangemapper.NewShares(owned)
	return c
}

// fit makes a snapshot's buffer and its halos suit the list.
func (s *set[T]) fit(c *snapshot[T]) {
	s.q.Helper()
	shares := s.held.shares
	changed := c.shares != shares
	for i, needed := range s.findHalos(c) {
		h, room := &c.halos[i], int32(shares.Of(c.halos[i].Owner).Count())
		// The slots of a slab's last rows shift with the number of all its particles.
		length := needed.Hi - needed.Lo
		spare := length/32 + 3*int32(math.Sqrt(float64(room))) + 2
		if h.slots.Lo > needed.Lo || h.slots.Hi < needed.Hi || h.slots.Hi > room || h.slots.Hi-h.slots.Lo-length > 4*spare {
			h.slots, changed = slots{max(needed.Lo-spare, 0), needed.Hi + min(spare, room-needed.Hi)}, true
		}
	}
	c.moves = s.moves
	if !changed {
		return
	}
	spans := make([][]grid.Box, shares.Devices())
	for d := range spans {
		spans[d] = []grid.Box{shares.Of(d)}
	}
	for _, h := range c.halos {
		first := shares.Of(h.Owner).Lo(0)
		spans[h.reader] = append(spans[h.reader], grid.Span(first+int(h.slots.Lo), first+int(h.slots.Hi)))
	}
	c.free() // the runtime would otherwise keep room for every halo that the buffer has had
	c.resize(s.layout, shares, "neighbouring particles")
	c.copy, c.around = radix.Identity(shares), rangemapper.PerDeviceSpans(s.rows, spans)
}

//celerity:kernel
type findSlots struct {
	Runs   buffer.Read1[cellRun]
	Starts buffer.Read2[int32]
	Slots  buffer.Write1[slots]
}

func (k *findSlots) Run(i int) {
	h := k.Runs.At(i)
	k.Slots.Set(i, slots{k.Starts.At(h.Owner, h.Lo), k.Starts.At(h.Owner, h.Hi)})
}

// findHalos waits for the slots of each halo's particles. It returns none if the run has failed.
func (s *set[T]) findHalos(c *snapshot[T]) []slots {
	s.q.Helper()
	if len(c.halos) == 0 {
		return nil
	}
	cells := make([]cellRun, len(c.halos))
	for i, h := range c.halos {
		cells[i] = h.cellRun
	}
	return s.slotsOf(cells, c.owners)
}

// slotsOf does the same for any runs of cells, of which each device owns its share.
func (s *set[T]) slotsOf(cells []cellRun, owners rangemapper.Shares) []slots {
	s.q.Helper()
	asked, answers, own := buffer.From1(s.q, cells), buffer.New1[slots](s.q, len(cells)), s.mapper(owners, owners)
	celerity.For1(s.q, asked.Bounds(), findSlots{asked.Read(own), s.held.starts.Read(s.mapper(owners, s.t.Each)), answers.Overwrite(own)})
	future := celerity.FenceCounts(s.q, answers)
	asked.Free()
	answers.Free()
	found, err := future.Wait()
	if errors.Is(err, celerity.ErrDryRun) {
		for _, h := range cells {
			perCell := float64(s.held.counts[h.Owner]) / float64(s.rows.Of(h.Owner).Count()*s.perRow())
			found = append(found, slots{int32(perCell * float64(h.Lo)), int32(perCell * float64(h.Hi))})
		}
	}
	return found
}

// dropUnusedSnapshots frees those that no kernel has asked for since the last move but one. A step
// may have a Move and an Add.
func (s *set[T]) dropUnusedSnapshots() {
	s.q.Helper()
	s.snapshots = slices.DeleteFunc(s.snapshots, func(c *snapshot[T]) bool {
		unused := s.moves-c.moves > 1
		if unused {
			c.free()
		}
		return unused
	})
}
