package job

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A liveRunner is the submit.Runner of a real run.
type liveRunner struct {
	*planning
	given    givenBlocks
	recorder *recording.Writer // nil unless this rank's fences are recorded
	fences   int               // how many fences have been submitted while recording
}

func (l *liveRunner) Keep(data unsafe.Pointer, bytes int) (*hostmem.Block, error) {
	block, err := hostmem.Clone(l.rank.Account, data, bytes)
	if err == nil {
		l.given.add(block)
	}
	return block, err
}

func (*liveRunner) HasResults() bool { return true }

func (l *liveRunner) Fence(t *task.Task, bytes int) func() error {
	if l.recorder == nil || t.Unrecorded {
		return nil
	}
	l.fences++
	number := l.fences
	// Only the first wait records the result, which the program may change afterwards.
	return sync.OnceValue(func() error {
		err := recordError(l.recorder.Add(number, unsafe.Slice((*byte)(t.Result), bytes)))
		if err != nil {
			l.rank.Fail(err)
		}
		return err
	})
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
