package gpu

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"
)

// A pool hands out blocks of one kind of memory, and keeps freed ones for
// requests of the same size.
type pool struct {
	alloc func(bytes int) (unsafe.Pointer, error)
	free  func(unsafe.Pointer) error
	// settle makes the pool's GPU active, and waits until nothing that the backend
	// started by itself uses a spare block.
	settle   func() error
	activate func() error

	sizes      map[unsafe.Pointer]int // the size of every block, spare or not
	total      int
	spare      map[int][]unsafe.Pointer
	spareBytes int
	limits     spareLimits
}

// spareLimits bound a pool's spare bytes, which other ranks may need. Freeing them
// stalls a GPU that has work, so the limit is higher while it is busy.
type spareLimits struct{ idle, busy int }

func (p *pool) get(bytes int) (unsafe.Pointer, error) {
	if blocks := p.spare[bytes]; len(blocks) > 0 {
		p.spare[bytes] = blocks[:len(blocks)-1]
		p.spareBytes -= bytes
		return blocks[len(blocks)-1], nil
	}
	return p.fresh(bytes)
}

// fresh returns a block that has never been used.
func (p *pool) fresh(bytes int) (unsafe.Pointer, error) {
	if err := p.activate(); err != nil {
		return nil, err
	}
	block, err := p.alloc(bytes)
	if errors.Is(err, ErrOutOfMemory) && p.spareBytes > 0 {
		err = p.trim(0)
		if err == nil {
			block, err = p.alloc(bytes)
		}
	}
	if err != nil {
		return nil, err
	}
	p.sizes[block] = bytes
	p.total += bytes
	return block, nil
}

func (p *pool) put(block unsafe.Pointer) {
	bytes := p.sizes[block]
	p.spare[bytes] = append(p.spare[bytes], block)
	p.spareBytes += bytes
}

// trim gives the spare blocks back to the driver if they exceed a limit.
func (p *pool) trim(limit int) error {
	if p.spareBytes <= limit {
		return nil
	}
	if err := p.settle(); err != nil {
		return err
	}
	var first error
	for _, blocks := range p.spare {
		for _, block := range blocks {
			delete(p.sizes, block)
			first = cmp.Or(first, p.free(block))
		}
	}
	clear(p.spare)
	p.total -= p.spareBytes
	p.spareBytes = 0
	return first
}

// close frees every block. The GPUs must be idle.
func (p *pool) close() error {
	if len(p.sizes) == 0 {
		return nil
	}
	if err := p.activate(); err != nil {
		return err
	}
	var first error
	for block := range p.sizes {
		first = cmp.Or(first, p.free(block))
	}
	return first
}

func (p *pool) isSpare(block unsafe.Pointer) bool {
	return slices.Contains(p.spare[p.sizes[block]], block)
}
