package instr

import (
	"slices"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// Under a budget, turns of a loop that make and free their own buffers run beside
// each other, like the micro-batches of a pipeline. Three things would otherwise
// make a turn wait for the one before: the frees, the horizons and the pools.
//
// All edges still point back, so this cannot deadlock.
const (
	// Only one in this many horizons takes effect.
	budgetHorizons = 1024
	// An allocation may overtake this many frees, however small they are.
	mostOvertaken = 1 << 14
)

// A budget is what one device's memory holds of buffers that come and go.
type budget struct {
	live []*Allocation // the buffers' own arrays, by buffer ID

	// The frees that no allocation has had to wait for, in order. Each follows the one before.
	overtaken []overtakenFree
	bytes     int // of those
	oldest    int // the lowest buffer ID that has been among them since there were none
	latest    int // the instruction of the latest free
	awaited   int // and of the latest that allocations wait for
}

type overtakenFree struct{ id, bytes int }

func (b *budget) from(bufferID int) int {
	i, _ := slices.BinarySearchFunc(b.live, bufferID, func(a *Allocation, id int) int { return a.Buffer.ID - id })
	return i
}

func (g *Generator) budgetOf(m device.Memory) *budget {
	if g.Budget == 0 || m.Device() < 0 {
		return nil
	}
	if g.budgets == nil {
		g.budgets = make([]budget, g.Devices)
	}
	return &g.budgets[m.Device()]
}

// makeRoom returns the free that an allocation must wait for, and the bytes that
// later frees may not have returned by then.
//
// Buffers older than any that were freed, such as weights, do not count. If the
// others exceed the budget by themselves, it waits for all frees.
func (g *Generator) makeRoom(a *Allocation) (free, unreturned int) {
	b := g.budgetOf(a.Memory)
	if b == nil {
		return 0, 0
	}
	if !a.pooled {
		b.live = slices.Insert(b.live, b.from(a.Buffer.ID+1), a)
	}
	room := g.Budget
	if len(b.overtaken) > 0 {
		for _, young := range b.live[b.from(b.oldest):] {
			room -= young.Size
		}
	}
	if g.DeviceBytes > 0 {
		room = min(room, g.DeviceBytes-g.used[a.Memory])
	}
	for len(b.overtaken) > 0 && b.bytes > room {
		b.await()
	}
	for i := range g.budgets {
		unreturned += g.budgets[i].bytes
	}
	return b.awaited, unreturned
}

func (b *budget) await() {
	first := b.overtaken[0]
	b.overtaken, b.bytes, b.awaited = b.overtaken[1:], b.bytes-first.bytes, first.id
}

// forget notes that an allocation is gone.
func (b *budget) forget(a *Allocation) {
	if b == nil {
		return
	}
	first := b.from(a.Buffer.ID)
	if i := slices.Index(b.live[first:b.from(a.Buffer.ID+1)], a); i >= 0 {
		b.live = slices.Delete(b.live, first+i, first+i+1)
	}
}

// retire frees an array of a buffer that the program has freed.
func (g *Generator) retire(a Array) {
	b := g.budgetOf(a.Memory)
	if b == nil {
		g.free(a)
		return
	}
	g.used[a.Memory] -= a.Size
	b.forget(a.Allocation)
	in := &Instruction{Kind: instrgraph.Free, Dst: Place{Allocation: a.Allocation}}
	g.emitSiblings(step{in, []use{a.writing(a.Box.Region())}, []int{b.latest}})
	if len(b.overtaken) == 0 || a.Buffer.ID < b.oldest {
		b.oldest = a.Buffer.ID
	}
	b.overtaken, b.bytes, b.latest = append(b.overtaken, overtakenFree{g.last, a.Size}), b.bytes+a.Size, g.last
	if len(b.overtaken) > mostOvertaken {
		b.await()
	}
}

// passHorizon reports whether a horizon only marks progress, and takes no effect.
func (g *Generator) passHorizon(epoch bool) bool {
	if g.passed++; g.Budget > 0 && !epoch && g.passed < budgetHorizons {
		g.emitHorizon(&g.devices)
		g.emitHorizon(&g.all)
		return true
	}
	g.passed = 0
	for i := range g.budgets {
		for b := &g.budgets[i]; epoch && len(b.overtaken) > 0; {
			b.await()
		}
	}
	return false
}

// poolUser returns who may use pooled memory again after the current task. Tasks of
// one kernel come in order anyway, whereas a forward pass must not wait for the
// memory of a backward pass.
func (g *Generator) poolUser() *launch.Struct {
	if g.Budget == 0 {
		return nil
	}
	return g.task.Struct
}
