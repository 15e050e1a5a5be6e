package simulator

import (
	"slices"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/plan/tiling"
)

// A Measurement is one chunk of a kernel, a library task or a host task in a real run.
type Measurement struct {
	Items   int
	Seconds float64
}

// tileLimits are those of every modelled CPU: a machine file has bandwidths in place of caches.
var tileLimits = tiling.Limits{Threads: 1, Cache: tiling.MostCache}

const measureIt = "; give -kernels a trace of a real run"

// kernelSeconds returns how long a chunk has its device, to compute and to move its data.
// Tiles leave the share reused of that in the cache.
func (s *Simulator) kernelSeconds(in *instr.Instruction, t *task.Task, reused float64) float64 {
	moving := func(perItem []float64, items float64) float64 {
		bytes, inUse := traffic(in, t, perItem, items)
		return s.memorySeconds(bytes*(1-reused), inUse) + s.memorySeconds(bytes*reused, min(inUse, float64(tileLimits.TileBytes())))
	}
	var work *abi.Work
	if t.Kernel != nil {
		if d := abi.Describe(t.Kernel.Code); d != nil {
			work = d.Work
		}
	}
	l, d := launch.Launch{Kernel: t.Kernel, Args: t.Args, Views: in.Views, Items: t.Items(in.Chunk)}, &s.Machine.Device
	items, fill := float64(l.Items.Count()), d.ItemsToFill
	if work != nil {
		fill /= float64(max(work.Threads, 1))
	}
	if m, ok := s.Kernels[t.Struct.Name]; ok {
		return max(m.Seconds-d.StartSeconds, 0) * max(items, fill) / max(float64(m.Items), fill)
	}
	if work == nil {
		s.warn(t, "has no operation counts, so only its memory traffic is timed; run `go generate`, or give -kernels a trace of a real run")
		return moving(nil, items)
	}
	w := &s.work
	work.Total(&l, w)
	if w.Guessed {
		s.warn(t, "has a loop whose length depends on its data, which is counted as one trip"+measureIt)
	}
	plain, dividing := w.Narrow/d.NarrowRate+w.Wide/d.WideRate, w.Divisions/d.DivisionRate
	perItem := beside(plain, dividing, d.UnhiddenShare) + w.Scattered/d.ScatteredRate
	return beside(perItem*max(items, fill), moving(w.Bytes, items), d.UnhiddenMemoryShare)
}

// beside returns the time of two things that overlap, but for a share of the shorter.
func beside(a, b, unhidden float64) float64 { return max(a, b) + unhidden*min(a, b) }

// traffic returns the bytes that a chunk moves, taking each element to come from
// memory once, and the size of the allocations that they lie in. Where an item's
// bytes are known, by field, they limit what a generous mapper counts.
func traffic(in *instr.Instruction, t *task.Task, perItem []float64, items float64) (bytes, inUse float64) {
	for i, a := range in.Allocations {
		if a == nil {
			continue
		}
		moved := float64(in.Regions[i].Count() * t.Accesses[i].Buffer.ElemSize)
		if t.Accesses[i].Mode == access.ReadWrite {
			moved *= 2
		}
		if perItem != nil {
			moved = min(moved, perItem[i]*items)
		}
		bytes += moved
		if !slices.Contains(in.Allocations[:i], a) {
			inUse += float64(a.Size)
		}
	}
	return bytes, inUse
}

// memorySeconds takes all devices of a node to be doing the same.
func (s *Simulator) memorySeconds(bytes, inUse float64) float64 {
	m := s.Machine
	busy := float64(min(s.Devices, m.Node.Devices))
	perByte := m.Device.Memory.SecondsPerByte(inUse)
	if busy > 1 {
		perByte = max(perByte, busy*m.Node.Memory.SecondsPerByte(busy*inUse))
	}
	return bytes * perByte
}

func (s *Simulator) hostSeconds(in *instr.Instruction, t *task.Task) float64 {
	m, ok := s.Kernels[t.Struct.Name]
	if !ok {
		s.warn(t, "is taken to need no time"+measureIt)
		return 0
	}
	return m.Seconds * float64(max(in.Chunk.Count(), 1)) / float64(max(m.Items, 1))
}

func (s *Simulator) allocationSeconds(in *instr.Instruction) float64 {
	a, d := in.Dst.Allocation, &s.Machine.Device
	switch {
	case a.Given:
		return 0
	case in.Kind == instrgraph.Free:
		return d.AllocationSeconds
	case a.Memory <= device.Pinned && !s.Machine.OnCPU():
		return d.AllocationSeconds + float64(a.Size)/s.Machine.Host.Bandwidth
	}
	return d.AllocationSeconds + float64(a.Size)/d.ClearingBandwidth
}
