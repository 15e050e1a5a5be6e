package submit

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// In a move a device holds its old share, its new one, and the messages between them.
const sharesInAMove = 3

// room returns how many times its even share of all buffers a device can hold, with what a move takes.
func (s *Stream) room() float64 {
	if s.Capacity == 0 {
		return math.Inf(1)
	}
	left := max(s.Capacity-s.splitter.wholes.bytes, 1)
	return float64(left) * float64(s.Topology.Devices()) / max(sharesInAMove*s.splitter.bytes, 1)
}

// wholes counts the memory that a device needs whatever its share is, as for a table that every
// item may read. It goes by slots, as templates do, so it need only see the tasks that have none.
type wholes struct {
	bySlot map[int]int // the most bytes that a task has needed
	bytes  int         // the sum of those for the buffers that are not freed
}

// What takes less than this part of a device's memory is not counted.
const leastWhole = 1 << 10

// noteTask is told of a task for devices of some capacity, and reports whether the count has grown.
func (w *wholes) noteTask(t *task.Task, capacity int) (grown bool) {
	if t.Kind == taskgraph.Host || capacity == 0 {
		return false
	}
	followsACut := func(axis mapping.Axis) bool { return axis.Source == mapping.Follows && t.Split.Parts[axis.From] > 1 }
	for i := range t.Accesses {
		b := t.Accesses[i].Buffer
		m, builtIn := t.Accesses[i].Mapper.(mapping.Affine)
		if !builtIn || b.Bounds.Count()*b.ElemSize <= capacity/leastWhole {
			continue
		}
		if axes := m.Spec().Axes; slices.ContainsFunc(axes[:b.Bounds.Dims()], followsACut) {
			continue
		}
		if bytes := m.Map(t.Split.Range, b.Bounds).Count() * b.ElemSize; bytes > max(w.bySlot[b.Slot], capacity/leastWhole) {
			if w.bySlot == nil {
				w.bySlot = map[int]int{}
			}
			w.bytes += bytes - w.bySlot[b.Slot]
			w.bySlot[b.Slot], grown = bytes, true
		}
	}
	return grown
}

// noteMade expects a new buffer to be used as the earlier ones of its slot were.
func (w *wholes) noteMade(b *storage.Buffer) { w.bytes += w.bySlot[b.Slot] }

func (w *wholes) noteFreed(b *storage.Buffer) { w.bytes -= w.bySlot[b.Slot] }
