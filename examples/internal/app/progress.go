package app

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/celerity-go/celerity/celerity"
)

const (
	progressMarks  = 500 // at most this many steps report that they have finished
	redrawInterval = 100 * time.Millisecond
)

// progress shows how many steps have finished, which is fewer than the program
// has submitted. A nil *progress shows nothing.
type progress struct {
	q        *celerity.Queue
	stride   int
	finished atomic.Int64
	stop     chan struct{}
	drawing  sync.WaitGroup
}

func startProgress(q *celerity.Queue, from, to int, wanted bool) *progress {
	if !wanted || from >= to || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	p := &progress{q: q, stride: (to-from)/progressMarks + 1, stop: make(chan struct{})}
	p.finished.Store(int64(from))
	p.drawing.Go(func() { p.draw(from, to) })
	return p
}

// submitted notes that the tasks of the first n steps are in the queue.
func (p *progress) submitted(n int) {
	if p != nil && n%p.stride == 0 {
		p.q.Notify(func() { p.finished.Store(int64(n)) })
	}
}

// draw has its own goroutine, so that a slow terminal never holds up the runtime.
// Its errors are dropped: a result does not depend on the bar.
func (p *progress) draw(from, to int) {
	bar := progressbar.NewOptions(to-from, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("steps"),
		progressbar.OptionShowCount(), progressbar.OptionFullWidth(), progressbar.OptionClearOnFinish())
	tick := time.NewTicker(redrawInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			_ = bar.Set(int(p.finished.Load()) - from)
		case <-p.stop:
			_ = bar.Clear()
			return
		}
	}
}

func (p *progress) end() {
	if p != nil {
		close(p.stop)
		p.drawing.Wait()
	}
}
