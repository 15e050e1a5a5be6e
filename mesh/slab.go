package mesh

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

// Device d has the indices from d·slab on, in every buffer of this package. A position counts from
// there. Only what is used takes memory, and the rest is room for the ghosts that later kernels need.
const slab = 1 << (bits.UintSize/2 - 1)

// slabs returns the length of a buffer with a slab for each device.
func slabs(q *celerity.Queue) int { return q.AllDevices() * slab }

// occupied tells the runtime how many elements of a new buffer will be used, and returns the buffer.
func occupied[B buffer.Any](q *celerity.Queue, b B, elements int) B {
	submit.Of(q).Occupy(storage.Of(b), elements)
	return b
}

// An extent is a run of indices for each device, in a buffer of some length.
type extent struct {
	spans  []team.Span
	length int
}

// inSlabs returns the extent of the positions [lo, hi) that each member gives.
func inSlabs(m *team.Member, lo, hi int) *extent {
	all := team.All(m, team.Span{Lo: lo, Hi: hi})
	return team.Together(m, hi, func(_ []int, outs []*extent) error {
		x := &extent{slices.Clone(all), m.Count * slab}
		for d, s := range all {
			if s.Hi >= slab {
				return fmt.Errorf("device %d would have %d elements of one set or entries of one map, and the limit is %d: use more devices", d, s.Hi, slab-1)
			}
			x.spans[d] = team.Span{Lo: d*slab + s.Lo, Hi: d*slab + s.Hi}
		}
		for i := range outs {
			outs[i] = x
		}
		return nil
	})
}

// dense returns the extent of some cuts, which is one of a buffer in the user's numbering.
func dense(cuts team.Cuts) *extent { return &extent{cuts.Spans(), cuts.Len()} }

// changed returns an extent that follows from x, and so needs no messages.
func (x *extent) changed(m *team.Member, change func(s team.Span, base int) team.Span) *extent {
	return team.Once(m, func() *extent {
		result := &extent{make([]team.Span, m.Count), x.length}
		for d, s := range x.spans {
			result.spans[d] = change(s, d*slab)
		}
		return result
	})
}

// andOneMore is the change from rows to their starts and their last end.
func andOneMore(s team.Span, _ int) team.Span { return team.Span{Lo: s.Lo, Hi: s.Hi + 1} }

// andAllBefore is the change that reaches back to the start of the slab.
func andAllBefore(s team.Span, base int) team.Span { return team.Span{Lo: base, Hi: s.Hi} }

func nothing(s team.Span, _ int) team.Span { return team.Span{Lo: s.Lo, Hi: s.Lo} }

// count returns how many indices a member has.
func (x *extent) count(m *team.Member) int { return x.countOn(m.Number) }

func (x *extent) countOn(device int) int { return x.spans[device].Hi - x.spans[device].Lo }

// total returns how many indices all devices have.
func (x *extent) total() (count int) {
	for d := range x.spans {
		count += x.countOn(d)
	}
	return count
}

// cuts divides all indices of the buffer so that each device has its run.
func (x *extent) cuts() []int {
	cuts := team.Map(x.spans, func(s team.Span) int { return s.Lo })
	cuts[0] = 0
	return append(cuts, x.length)
}

func (x *extent) shares() rangemapper.Shares {
	lengths := x.cuts()
	for d := range x.spans {
		lengths[d] = lengths[d+1] - lengths[d]
	}
	return rangemapper.NewShares(lengths[:len(x.spans)])
}

// A work is the items of a kernel on each device.
type work struct {
	items   *extent
	box     grid.Box // the range to submit
	mappers map[*extent]rangemapper.Mapper
}

func newWork(m *team.Member, items *extent) *work {
	return team.Once(m, func() *work {
		w := &work{items, grid.Size(items.length), map[*extent]rangemapper.Mapper{}}
		if items.total() == 0 {
			w.box = grid.Size(0)
		}
		return w
	})
}

// touching returns the mapper that has each device run its items, and touch its part of an extent.
func (w *work) touching(x *extent) rangemapper.Mapper {
	m := w.mappers[x]
	if m == nil {
		var active []int
		var runs []mapping.Run
		for d, s := range w.items.spans {
			active, runs = append(active, s.Lo, s.Hi), append(runs, mapping.Run{Device: d, Lo: x.spans[d].Lo, Hi: x.spans[d].Hi})
		}
		m = mapping.NewPerDeviceActive(mapping.NewList(w.items.cuts()), mapping.NewList(active), runs)
		w.mappers[x] = m
	}
	return m
}

// own returns the mapper under which each item touches its own index.
func (w *work) own() rangemapper.Mapper { return w.touching(w.items) }

// keep makes a buffer that the set frees, and gives each device its values of an extent. It takes those.
func keep[T any](m *team.Member, s *Set, name string, x *extent, values []T) buffer.Buffer1[T] {
	b := team.Once(m, func() buffer.Buffer1[T] {
		s.q.Helper()
		b := occupied(s.q, buffer.New1[T](s.q, x.length), x.total()).Named(name)
		s.buffers = append(s.buffers, b)
		return b
	})
	team.Store(m, b, x.spans, values)
	return b
}
