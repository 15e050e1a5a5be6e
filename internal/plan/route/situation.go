package route

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A shape is the parts of a task that say how it can be cut.
type shape struct {
	split    *split.Split
	accesses []task.Access
}

func (s shape) hash(hash uint64) uint64 {
	return (&task.Task{Split: s.split, Accesses: s.accesses}).Hash(hash)
}

// situation describes a collective to the planner, alike on all of its ranks.
func (t *Task) situation(b *Buffer, found *group, p collective.Problem) *partition.Situation {
	s := &partition.Situation{Problem: p, Buffer: b.Label()}
	whole, block := found.region.Bounds(), found.region.Bounds()
	owned, read := found.owners[0].region.Bounds(), found.readers[0].region.Bounds()
	switch p.Kind {
	case collective.AllGather, collective.Gather:
		block = owned
	case collective.ReduceScatter, collective.Scatter:
		block = read
	case collective.AllToAll:
		block = owned.Intersect(read)
	}
	for a, outer := 0, 1; a < whole.Dims(); a++ {
		s.Most[a], s.Strided[a] = block.Len(a), outer > 1
		s.Packed = s.Packed || outer > 1 && block.Len(a) < whole.Len(a)
		outer *= block.Len(a)
	}
	if b.history.region.Bounds().Covers(whole) {
		s.Producer = b.history.producer.describe(block, owned)
	}
	s.Consumer = t.consumer.describe(block, read)
	return s
}

// describe says how a kernel can be cut if a rank's share travels in blocks of some size.
func (f *endpoint) describe(block, share grid.Box) partition.Kernel {
	if f.kernel == nil {
		return partition.Kernel{}
	}
	k := partition.Kernel{Name: f.kernel.Name, Seconds: f.kernel.seconds, Items: f.kernel.items}
	m, builtIn := f.shape.accesses[f.access].Mapper.(mapping.Affine)
	if !builtIn {
		return k
	}
	s, spec := f.shape.split, m.Spec()
	for a, axis := range spec.Axes[:block.Dims()] {
		if axis.Source == mapping.Follows && Cuttable(f.shape.accesses, axis.From) && block.Len(a) > 0 {
			k.Launches[a] = ceilDiv(share.Len(a), block.Len(a))
			k.Most[a] = ceilDiv(ceilDiv(s.Range.Len(axis.From), s.Unit[axis.From]), s.Parts[axis.From]) / k.Launches[a]
			k.Reread[a] = f.shape.reread(axis.From)
		}
	}
	return k
}

// reread returns the bytes that every piece of a device's share goes through, if the share
// is cut along an axis of the range, and that the whole share would go through only once.
//
// Items run in row-major order. So a matrix product uses each row of its left operand while
// that is in the cache, and a piece of its columns must fetch all rows anew. A piece of its
// rows reads all of the right operand, but so does each row of the whole.
func (s shape) reread(axis int) (bytes float64) {
	share := s.split.Range
	for a := range share.Dims() {
		length := ceilDiv(ceilDiv(share.Len(a), s.split.Unit[a]), s.split.Parts[a]) * s.split.Unit[a]
		share = share.With(a, share.Lo(a), min(share.Lo(a)+length, share.Hi(a)))
	}
	for _, a := range s.accesses {
		var followed [3]bool
		spec := a.Mapper.(mapping.Affine).Spec() // since the task is Cuttable
		for _, along := range spec.Axes[:a.Buffer.Bounds.Dims()] {
			followed[along.From] = followed[along.From] || along.Source == mapping.Follows && share.Len(along.From) > s.split.Step[along.From]
		}
		if followed[axis] || !slices.Contains(followed[:axis], true) {
			continue
		}
		size := a.Buffer.ElemSize
		if a.Mode.Reduces() {
			size = 2 * a.Operator.StateSize // it is written back too
		}
		bytes += float64(a.Mapper.Map(share, a.Buffer.Bounds).Count() * size)
	}
	return bytes
}

// Cuttable reports whether the pieces of a chunk that is cut along an axis of its
// range write disjoint regions. They may share a reduction's, and then take turns.
func Cuttable(accesses []task.Access, axis int) bool {
	for i, a := range accesses {
		m, builtIn := a.Mapper.(mapping.Affine)
		if !builtIn {
			return false
		}
		if a.Mode == access.Read || a.Mode.Reduces() || a.Buffer.Bounds.Empty() {
			continue
		}
		for _, other := range accesses[:i] {
			if other.Buffer == a.Buffer && other.Mode.Writes() && other.Mapper != a.Mapper {
				return false
			}
		}
		if !m.Tiles(a.Buffer.Bounds.Dims()) || !separates(m.Spec(), a.Buffer.Bounds.Dims(), axis) {
			return false
		}
	}
	return true
}

func separates(s mapping.Spec, dims, axis int) bool {
	for _, a := range s.Axes[:dims] {
		if a.Source == mapping.Follows && a.From == axis {
			return a.Div == 1 && a.Lo+a.Hi == 0 && !a.Periodic && !s.Star
		}
	}
	return false
}
