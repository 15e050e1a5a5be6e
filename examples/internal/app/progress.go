package app

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	progressMarks  = 500 // at most this many steps report that they have finished
	redrawInterval = 100 * time.Millisecond
)

// ShowProgress draws a bar that follows done, until the result is called. Only rank 0
// draws, and only on a terminal. Work that ends within a moment shows nothing.
func (r *Run) ShowProgress(what string, total int, done *atomic.Int64) (end func()) {
	if !r.drawsBars() || total <= 0 {
		return func() {}
	}
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { draw(what, total, done, stop) })
	return func() {
		close(stop)
		drawing.Wait()
	}
}

func (r *Run) drawsBars() bool { return r.speaks() && term.IsTerminal(int(os.Stderr.Fd())) }

// draw has its own goroutine, so that a slow terminal never holds up the runtime.
// Its errors are dropped: a result does not depend on the bar.
func draw(what string, total int, done *atomic.Int64, stop <-chan struct{}) {
	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(what),
		progressbar.OptionShowCount(), progressbar.OptionFullWidth(), progressbar.OptionClearOnFinish())
	tick := time.NewTicker(redrawInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			_ = bar.Set64(done.Load())
		case <-stop:
			_ = bar.Clear()
			return
		}
	}
}
