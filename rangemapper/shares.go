package rangemapper

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
)

// Shares divides the indices of an axis, from 0, into one run for each device of the job,
// in the order of the devices. A run may be empty. Equal divisions compare equal.
type Shares struct {
	cuts    mapping.Cuts
	invalid bool
}

// NewShares returns the shares that have the given lengths.
func NewShares(lengths []int) Shares {
	var s Shares
	cuts := make([]int, len(lengths)+1)
	for d, n := range lengths {
		s.invalid = s.invalid || n < 0 || n > maxReach-cuts[d]
		cuts[d+1] = cuts[d]
		if !s.invalid {
			cuts[d+1] += n
		}
	}
	s.cuts = mapping.NewList(cuts)
	return s
}

// EvenShares returns the shares into which the runtime cuts a 1D range of some length, if
// nothing else decides it.
func EvenShares(length, devices int) Shares {
	lengths, parts := make([]int, max(devices, 0)), min(devices, length)
	cuts := split.EvenCuts(length, max(parts, 0))
	for d := range parts {
		lengths[d] = cuts[d+1] - cuts[d]
	}
	s := NewShares(lengths)
	s.invalid = s.invalid || length < 0
	return s
}

// Devices returns the number of shares.
func (s Shares) Devices() int { return max(len(s.cuts.Values())-1, 0) }

// Len returns the number of indices in all shares.
func (s Shares) Len() int {
	if cuts := s.cuts.Values(); cuts != nil {
		return cuts[len(cuts)-1]
	}
	return 0
}

// Of returns the share of a device.
func (s Shares) Of(device int) grid.Box {
	cuts := s.cuts.Values()
	return grid.Span(cuts[device], cuts[device+1])
}

// Owner returns the device whose share has an index, which must be below Len and not negative.
func (s Shares) Owner(index int) int { return mapping.ShareOf(s.cuts.Values(), index) }

// PerDevice has each device run its share of the items on the range's first axis, and touch
// its share of the elements on the buffer's first axis. The other axes stay whole.
//
// Unlike other mappers it decides how its task is divided, so it suits data whose shares are
// uneven, such as the particles of each device. An item may touch all of its device's region.
// Making the mapper takes time in proportion to the devices, so keep it from step to step.
func PerDevice(items, elements Shares) Mapper {
	if elements.invalid {
		return invalidShares()
	}
	spans := make([][]grid.Box, elements.Devices())
	for d := range spans {
		spans[d] = []grid.Box{elements.Of(d)}
	}
	return PerDeviceSpans(items, spans)
}

// PerDeviceSpans is [PerDevice] with any number of 1D boxes for each device. Those of a read
// may overlap, as halos do.
func PerDeviceSpans(items Shares, spans [][]grid.Box) Mapper {
	if items.invalid || items.Devices() == 0 {
		return invalidShares()
	}
	if len(spans) != items.Devices() {
		return invalid("the mapper has items for %d devices, and elements for %d", items.Devices(), len(spans))
	}
	runs := make([]mapping.Run, 0, len(spans))
	for d, boxes := range spans {
		if slices.ContainsFunc(boxes, func(b grid.Box) bool { return b.Dims() > 1 }) {
			return invalid("rangemapper.PerDeviceSpans takes boxes with one axis")
		}
		for _, b := range boxes {
			runs = append(runs, mapping.Run{Device: d, Lo: max(b.Lo(0), 0), Hi: min(b.Hi(0), maxReach)})
		}
	}
	return mapping.NewPerDevice(items.cuts, runs)
}

func invalidShares() Mapper {
	return invalid("the mapper's Shares have no devices, or a length that is negative or overflows")
}
