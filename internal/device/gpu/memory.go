package gpu

import (
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
)

// pinnedSpare limits the freed pinned memory that is kept for reuse. It is generous
// because pinning is far slower than allocating on a GPU.
var pinnedSpare = spareLimits{idle: 512 << 20, busy: 2 << 30}

func deviceSpare(c *card) spareLimits {
	return spareLimits{idle: min(64<<20, c.Memory/16), busy: c.Memory / 16}
}

var zeroPattern = []byte{0}

func (b *backend) newPool(c *card, alloc func(int) (unsafe.Pointer, error), free func(unsafe.Pointer) error, limits spareLimits) pool {
	return pool{
		alloc: alloc, free: free, limits: limits,
		activate: func() error { return b.activate(c) },
		settle:   func() error { return b.settle(c) },
		sizes:    map[unsafe.Pointer]int{}, spare: map[int][]unsafe.Pointer{},
	}
}

func (b *backend) Alloc(m device.Memory, bytes int) (unsafe.Pointer, error) {
	switch m {
	case device.Host:
		p, err := hostmem.Alloc(bytes)
		if err == nil {
			b.pageable[p] = bytes
		}
		return p, err
	case device.Pinned:
		p, err := b.borrowPinned(bytes)
		if err == nil {
			clear(hostmem.Bytes(p, bytes))
		}
		return p, err
	}
	d := b.owner(m)
	p, err := d.memory.get(max(bytes, 1))
	switch {
	case errors.Is(err, ErrOutOfMemory):
		return nil, fmt.Errorf("cannot allocate %d bytes on %v: %w; this rank holds %d of the GPU's %d bytes",
			bytes, d, ErrOutOfMemory, d.memory.total, d.Memory)
	case err != nil:
		return nil, fmt.Errorf("cannot allocate %d bytes on %v: %w", bytes, d, err)
	}
	return p, b.goHome(b.zero(d, device.Fill{Memory: m, Data: p, Pattern: zeroPattern, Count: bytes}))
}

// borrowPinned takes a block from the pinned pool. It rounds the size up by at most a
// quarter, to whole pages, so that blocks can be reused: pinning memory is slow, and
// messages come in many sizes.
func (b *backend) borrowPinned(bytes int) (unsafe.Pointer, error) {
	unit := 1 << max(bits.Len(uint(bytes))-3, 12)
	p, err := b.pinned.get(max((bytes+unit-1)/unit, 1) * unit)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d bytes of pinned host memory: %w", bytes, err)
	}
	return p, nil
}

// zero starts to clear a new allocation. Every op that is submitted before the clearing
// has finished is ordered after it.
func (b *backend) zero(d *logical, f device.Fill) error {
	st, err := b.stream(d, zeroing, true)
	if err != nil {
		return err
	}
	s := b.newStep(nil, filling, st)
	s.fill, d.zeroing = f, s.ref()
	b.unblock(s)
	return b.issueReady()
}

// settle activates a GPU and ends the zeroing of its spare blocks: it waits for
// the steps that are issued, and cancels those that are not.
func (b *backend) settle(c *card) error {
	if err := b.activate(c); err != nil {
		return err
	}
	for _, d := range b.devices {
		if d.card != c || d.zeroing.finished() {
			continue
		}
		st := d.zeroing.step.stream
		for s := range st.ready.All() {
			if c.memory.isSpare(s.fill.Data) {
				s.fill.Count = 0
			}
		}
		if err := b.driver.Synchronize(st.handle); err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) Free(m device.Memory, p unsafe.Pointer, bytes int) error {
	if m == device.Host {
		delete(b.pageable, p)
		return hostmem.Free(p, bytes)
	}
	pool := &b.pinned
	if d := b.owner(m); d != nil {
		pool = &d.memory
	}
	pool.put(p)
	if b.inFlight == 0 {
		return b.goHome(pool.trim(pool.limits.idle))
	}
	return b.goHome(pool.trim(pool.limits.busy))
}

// trimPools frees the spare memory of each pool that is over its idle limit. No work may
// be in flight.
func (b *backend) trimPools() error {
	for _, c := range b.cards {
		if err := c.memory.trim(c.memory.limits.idle); err != nil {
			return err
		}
	}
	return b.pinned.trim(b.pinned.limits.idle)
}
