package job

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A program that gives and frees a buffer in each step waits while the executor
// has yet to free more than this, in both measures. The bounds on running ahead
// count tasks, and would let the data of thousands of steps pile up.
const (
	backlogBytes  = 64 << 20
	backlogBlocks = 2
)

// A backlog is the initial data of the buffers that the program has freed, and
// the executor may not have.
type backlog struct {
	alive  map[int]*hostmem.Block // by the ID of a buffer that is not freed
	blocks []*hostmem.Block       // oldest first
	bytes  int
}

// note takes note that the program has freed a buffer.
func (l *backlog) note(b *storage.Buffer) {
	if block := l.alive[b.ID]; block != nil {
		delete(l.alive, b.ID)
		l.blocks, l.bytes = append(l.blocks, block), l.bytes+block.Size()
	}
}

// keep copies the initial data of a buffer, once the backlog is short.
func (r *Rank) keep(b *storage.Buffer, data unsafe.Pointer) (*hostmem.Block, error) {
	l := &r.backlog
	for len(l.blocks) > 0 {
		oldest := l.blocks[0]
		if !oldest.Freed() {
			if l.bytes <= backlogBytes || len(l.blocks) <= backlogBlocks {
				break
			}
			r.Flush()
			if err := r.Await(oldest.Gone()); err != nil {
				return nil, err
			}
		}
		l.blocks, l.bytes = l.blocks[1:], l.bytes-oldest.Size()
	}
	block, err := hostmem.Clone(r.Account, data, b.Bounds.Count()*b.ElemSize)
	if err != nil {
		return nil, err
	}
	if r.DryRun() { // nothing else would free it, and nothing reads it
		return block, block.Free()
	}
	r.given.add(block)
	l.alive[b.ID] = block
	return block, nil
}

// givenBlocks holds the initial data of buffers, to free what the executor has not.
type givenBlocks struct {
	mu     sync.Mutex
	blocks []*hostmem.Block
}

func (g *givenBlocks) add(b *hostmem.Block) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.blocks) == cap(g.blocks) {
		g.blocks = slices.DeleteFunc(g.blocks, (*hostmem.Block).Freed)
		g.blocks = slices.Grow(g.blocks, len(g.blocks))
	}
	g.blocks = append(g.blocks, b)
}

func (g *givenBlocks) free() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, b := range g.blocks {
		err = cmp.Or(err, b.Free())
	}
	return err
}
