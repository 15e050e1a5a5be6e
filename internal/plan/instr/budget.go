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
	bytes     int // the sum of the overtaken frees
	oldest    int // the lowest buffer ID that has been overtaken since no free was
	latest    int // the instruction of the latest free
	awaited   int // the instruction of the latest free that allocations wait for
}

type overtakenFree struct{ id, bytes int }

func (b *budget) from(bufferID int) int {
	i, _ := slices.BinarySearchFunc(b.live, bufferID, func(a *Allocation, id int) int { return a.Buffer.ID - id })
	return i
}

func (al *allocator) budgetOf(m device.Memory) *budget {
	if al.Budget == 0 || m.Device() < 0 {
		return nil
	}
	if al.budgets == nil {
		al.budgets = make([]budget, al.Devices)
	}
	return &al.budgets[m.Device()]
}

// makeRoom returns the free that an allocation must wait for, and the bytes that
// later frees may not have returned by then.
//
// Buffers older than any that were freed, such as weights, do not count. If the
// others exceed the budget by themselves, it waits for all frees.
func (al *allocator) makeRoom(a *Allocation) (free, unreturned int) {
	b := al.budgetOf(a.Memory)
	if b == nil {
		return 0, 0
	}
	if !a.pooled {
		b.live = slices.Insert(b.live, b.from(a.Buffer.ID+1), a)
	}
	room := al.Budget
	if len(b.overtaken) > 0 {
		for _, young := range b.live[b.from(b.oldest):] {
			room -= young.Size
		}
	}
	if al.DeviceBytes > 0 {
		room = min(room, al.DeviceBytes-al.used[a.Memory])
	}
	for len(b.overtaken) > 0 && b.bytes > room {
		b.await()
	}
	for i := range al.budgets {
		unreturned += al.budgets[i].bytes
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
func (al *allocator) retire(e emitter, a Array) {
	b := al.budgetOf(a.Memory)
	if b == nil {
		al.free(e, a)
		return
	}
	al.used[a.Memory] -= a.Size
	b.forget(a.Allocation)
	in := &Instruction{Kind: instrgraph.Free, Dst: Place{Allocation: a.Allocation}}
	e.emitSiblings(step{in, []use{a.writing(a.Box.Region())}, []int{b.latest}})
	if len(b.overtaken) == 0 || a.Buffer.ID < b.oldest {
		b.oldest = a.Buffer.ID
	}
	b.overtaken, b.bytes, b.latest = append(b.overtaken, overtakenFree{e.last, a.Size}), b.bytes+a.Size, e.last
	if len(b.overtaken) > mostOvertaken {
		b.await()
	}
}

// passHorizon reports whether a horizon only marks progress, and takes no effect.
func (al *allocator) passHorizon(e emitter, epoch bool) bool {
	al.passed++
	if al.Budget > 0 && !epoch && al.passed < budgetHorizons {
		e.emitHorizon(&e.devices)
		e.emitHorizon(&e.all)
		return true
	}
	al.passed = 0
	for i := range al.budgets {
		for b := &al.budgets[i]; epoch && len(b.overtaken) > 0; {
			b.await()
		}
	}
	return false
}

// poolUser returns who may use pooled memory again after the current task. Tasks of
// one kernel come in order anyway, whereas a forward pass must not wait for the
// memory of a backward pass.
func (al *allocator) poolUser(e emitter) *launch.Struct {
	if al.Budget == 0 {
		return nil
	}
	return e.task.Struct
}
