package hostmem

import (
	"sync/atomic"
	"unsafe"
)

// A Block is an allocation with several owners, the first of which frees it.
type Block struct {
	Data    unsafe.Pointer
	bytes   int
	account *Account
	freed   atomic.Bool
	gone    chan struct{}
}

// A loop may make a few small buffers in each step. Mapping a page for each, and giving it
// back, would take longer than a short kernel does. So some pages are kept.
const smallBlock = 4096

var spareBlocks = make(chan unsafe.Pointer, 256)

func allocBlock(bytes int) (unsafe.Pointer, error) {
	if bytes <= smallBlock {
		select {
		case p := <-spareBlocks:
			return p, nil
		default:
		}
	}
	return Alloc(max(bytes, smallBlock))
}

// Clone copies bytes at src into a new Block.
func Clone(a *Account, src unsafe.Pointer, bytes int) (*Block, error) {
	if err := a.Take(bytes); err != nil {
		return nil, err
	}
	p, err := allocBlock(bytes)
	if err != nil {
		a.Give(bytes)
		return nil, err
	}
	copy(Bytes(p, bytes), Bytes(src, bytes))
	return &Block{Data: p, bytes: bytes, account: a, gone: make(chan struct{})}, nil
}

// Free releases the block, unless that has been done.
func (b *Block) Free() error {
	if b.freed.Swap(true) {
		return nil
	}
	defer close(b.gone)
	b.account.Give(b.bytes)
	if b.bytes <= smallBlock {
		select {
		case spareBlocks <- b.Data:
			return nil
		default:
		}
	}
	return Free(b.Data, max(b.bytes, smallBlock))
}

// Gone returns a channel that is closed once the block has been released.
func (b *Block) Gone() <-chan struct{} { return b.gone }

// Size returns the block's length in bytes.
func (b *Block) Size() int { return b.bytes }

// Freed reports whether Free has been called.
func (b *Block) Freed() bool { return b.freed.Load() }
