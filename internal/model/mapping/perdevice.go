package mapping

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
)

// Cuts divides an axis among the devices of a job. Device d has the indices from value d
// up to value d+1, which may be none. The first value is 0.
type Cuts = List[int]

// ShareOf returns the device whose share of some cuts has an index.
func ShareOf(cuts []int, index int) int { return sort.SearchInts(cuts, index+1) - 1 }

// PerDevice is a mapper that lists, for each device, the runs of a buffer's first axis that
// it touches. It also dictates the split, since the list says nothing about other chunks.
//
// Accesses are checked as under a user's own mapper. But it has an inverse, so a rank finds
// its peers without visiting all devices.
type PerDevice struct {
	Items Cuts // of the first axis of the range
	// Active, unless it is zero, narrows each device's share of the items to those from value 2d
	// up to value 2d+1. The others do not run. So a device's elements can have the indices of its
	// items, and still have room behind them for copies of other devices' elements.
	Active List[int]
	// These are the same runs, in the order of their devices and in that of their starts.
	byDevice, byStart List[indexedRun]
}

// A Run is the indices [Lo, Hi) that a device touches.
type Run struct{ Device, Lo, Hi int }

type indexedRun struct {
	Run
	reach int // the highest Hi up to here, by which a search finds the first run that may overlap
}

// NewPerDevice returns the mapper of some runs, which it reorders.
func NewPerDevice(items Cuts, runs []Run) PerDevice {
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Or(a.Device-b.Device, a.Lo-b.Lo) })
	var joined []indexedRun
	for _, r := range runs {
		switch last := len(joined) - 1; {
		case r.Lo >= r.Hi:
		case last >= 0 && joined[last].Device == r.Device && joined[last].Hi >= r.Lo:
			joined[last].Hi = max(joined[last].Hi, r.Hi)
		default:
			joined = append(joined, indexedRun{Run: r})
		}
	}
	m := PerDevice{Items: items, byDevice: withReach(joined)}
	slices.SortStableFunc(joined, func(a, b indexedRun) int { return cmp.Compare(a.Lo, b.Lo) })
	m.byStart = withReach(joined)
	return m
}

// NewPerDeviceActive is NewPerDevice for a task that runs only some items: see PerDevice.Active.
func NewPerDeviceActive(items Cuts, active List[int], runs []Run) PerDevice {
	ends := active.Values()
	m := NewPerDevice(items, slices.DeleteFunc(runs, func(r Run) bool { return ends[2*r.Device] == ends[2*r.Device+1] }))
	m.Active = active
	return m
}

func withReach(runs []indexedRun) List[indexedRun] {
	reach := 0
	for i := range runs {
		reach = max(reach, runs[i].Hi)
		runs[i].reach = reach
	}
	return NewList(runs)
}

// Map implements Mapper. A chunk gets the runs of each device whose share it meets.
func (m PerDevice) Map(chunk, buffer grid.Box) grid.Region {
	if chunk.Empty() {
		return grid.Region{}
	}
	cuts, runs := m.Items.Values(), m.byDevice.Values()
	first, last := ShareOf(cuts, chunk.Lo(0)), ShareOf(cuts, chunk.Hi(0)-1)
	var stack [4]grid.Box
	boxes := stack[:0]
	for _, r := range runs[sort.Search(len(runs), func(i int) bool { return runs[i].Device >= first }):] {
		switch n := len(boxes); {
		case r.Device > last:
			return grid.Union(boxes...)
		case cuts[r.Device] == cuts[r.Device+1]:
		case n > 0 && boxes[n-1].Hi(0) == r.Lo:
			boxes[n-1] = buffer.With(0, boxes[n-1].Lo(0), r.Hi).Intersect(buffer)
		default:
			if box := buffer.With(0, r.Lo, r.Hi).Intersect(buffer); !box.Empty() {
				boxes = append(boxes, box)
			}
		}
	}
	return grid.Union(boxes...)
}

// Touching yields the device of each run that overlaps a box of the buffer.
func (m PerDevice) Touching(box grid.Box) iter.Seq[int] {
	return func(yield func(int) bool) {
		runs := m.byStart.Values()
		for _, r := range runs[sort.Search(len(runs), func(i int) bool { return runs[i].reach > box.Lo(0) }):] {
			if r.Lo >= box.Hi(0) || r.Hi > box.Lo(0) && !yield(r.Device) {
				return
			}
		}
	}
}

func (m PerDevice) hash() uint64 { return digest.Mix(m.Items.Hash+m.Active.Hash, m.byDevice.Hash) }

// A Transfer is a run of elements that one device copies from its part of a buffer, at From,
// to a device's part of a buffer, at To.
type Transfer struct{ Sender, Receiver, From, To, Count int }

// Routed is the mapper through which an exchange writes. It carries the exchange's transfers, so
// that all which compares or hashes tasks sees those too.
type Routed struct {
	PerDevice
	// These are the same transfers, in the order of their senders and in that of their destinations.
	bySender, byReceiver List[Transfer]
}

// NewRouted returns the mappers through which some transfers read and write, for a range
// with an item for each device. It reorders the transfers.
func NewRouted(devices int, transfers []Transfer) (reads PerDevice, writes Routed) {
	cuts := make([]int, devices+1)
	for d := range cuts {
		cuts[d] = d
	}
	sent, received := make([]Run, len(transfers)), make([]Run, len(transfers))
	for i, t := range transfers {
		sent[i], received[i] = Run{t.Sender, t.From, t.From + t.Count}, Run{t.Receiver, t.To, t.To + t.Count}
	}
	items := NewList(cuts)
	writes.PerDevice = NewPerDevice(items, received)
	slices.SortFunc(transfers, func(a, b Transfer) int { return cmp.Or(a.Sender-b.Sender, a.To-b.To) })
	writes.bySender = NewList(transfers)
	slices.SortFunc(transfers, func(a, b Transfer) int { return a.To - b.To })
	writes.byReceiver = NewList(transfers)
	return NewPerDevice(items, sent), writes
}

// Sent returns the transfers from the devices [lo, hi), in the order of their destinations.
func (m Routed) Sent(lo, hi int) []Transfer {
	sent := slices.Clone(between(m.bySender.Values(), lo, hi, func(t Transfer) int { return t.Sender }))
	slices.SortFunc(sent, func(a, b Transfer) int { return a.To - b.To })
	return sent
}

// Received returns the transfers to the devices [lo, hi), in the same order.
func (m Routed) Received(lo, hi int) []Transfer {
	return between(m.byReceiver.Values(), lo, hi, func(t Transfer) int { return t.Receiver })
}

func between(all []Transfer, lo, hi int, device func(Transfer) int) []Transfer {
	first := func(d int) int { return sort.Search(len(all), func(i int) bool { return device(all[i]) >= d }) }
	return all[first(lo):first(hi)]
}

// AsPerDevice returns the PerDevice that a mapper is, or is built on.
func AsPerDevice(m Mapper) (PerDevice, bool) {
	switch m := m.(type) {
	case PerDevice:
		return m, true
	case Routed:
		return m.PerDevice, true
	}
	return PerDevice{}, false
}

// Bulk returns how many runs and transfers a mapper keeps alive.
func Bulk(m Mapper) int {
	listed, _ := AsPerDevice(m)
	routed, _ := m.(Routed)
	return len(listed.byDevice.Values()) + 2*len(routed.bySender.Values())
}
