package submit

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
)

// A program that makes a buffer from its own data in each step, and frees it, waits while
// the executor has yet to free more than backlogBytes and more than backlogBlocks. The
// bounds on running ahead count tasks, and would let the data of thousands of steps pile up.
const (
	backlogBytes  = 64 << 20
	backlogBlocks = 2
)

// A backlog is the initial data of the buffers that the program has freed, and
// the executor may not have.
type backlog struct {
	alive  map[int]*hostmem.Block // by the ID of a buffer that is not freed
	blocks []*hostmem.Block       // oldest first
	bytes  int                    // the sum of their sizes
}

// noteFree takes note that the program has freed a buffer.
func (l *backlog) noteFree(b *storage.Buffer) {
	if block := l.alive[b.ID]; block != nil {
		delete(l.alive, b.ID)
		l.blocks, l.bytes = append(l.blocks, block), l.bytes+block.Size()
	}
}

// keep copies the initial data of a buffer, once the backlog is short.
func (s *Stream) keep(b *storage.Buffer, data unsafe.Pointer) (*hostmem.Block, error) {
	l := &s.backlog
	for len(l.blocks) > 0 {
		oldest := l.blocks[0]
		if !oldest.Freed() {
			if l.bytes <= backlogBytes || len(l.blocks) <= backlogBlocks {
				break
			}
			s.window.add(scheduler.Request{Flush: true})
			if err := s.await(oldest.Gone()); err != nil {
				return nil, err
			}
		}
		l.blocks, l.bytes = l.blocks[1:], l.bytes-oldest.Size()
	}
	block, err := s.runner.Keep(data, b.Bounds.Count()*b.ElemSize)
	if err != nil {
		return nil, err
	}
	l.alive[b.ID] = block
	return block, nil
}
