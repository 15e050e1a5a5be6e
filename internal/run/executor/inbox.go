package executor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// The scheduler stops when this many instructions are unfinished, and goes on
// when half are left: on a shared core, switching often would cost more than
// either side's work.
const runAhead = 2048

// RunAhead returns how many instructions may be unfinished before a rank's scheduler stops.
// With a memory budget, iterations of a loop may overlap, so the bound must span many.
func RunAhead(budget int) int {
	if budget > 0 {
		return 64 * runAhead
	}
	return runAhead
}

// An Inbox is how other goroutines reach an executor.
type Inbox struct {
	woken atomic.Bool // set whenever there is mail; the executor clears it
	bell  bell.Bell

	mu   sync.Mutex
	mail mail

	unfinished atomic.Int64 // how many submitted instructions have not finished
	most       int64        // Submit waits while more than this many are unfinished
	room       bell.Bell    // rung to let a waiting Submit look again
}

type mail struct {
	work       []scheduler.Work
	agreements []*agreement.Agreement
	results    []result
	visit      func()
	nudge      nudge
}

type result struct {
	node *node
	err  error
}

// NewInbox returns an empty inbox.
func NewInbox() *Inbox {
	return &Inbox{bell: bell.New(), room: bell.New(), most: runAhead}
}

// SetBudget raises the bound on unfinished instructions if the rank has a memory budget.
// It must be called before any work is submitted.
func (in *Inbox) SetBudget(bytes int) { in.most = int64(RunAhead(bytes)) }

// Wake makes the executor look for news. It does not block.
func (in *Inbox) Wake() {
	if !in.woken.Swap(true) {
		in.bell.Ring()
	}
}

// Submit hands over work, and then waits while the executor has too much.
//
// That cannot deadlock. The instructions of a task go together, and depend only
// on those of the same or earlier tasks, so the rank that is furthest behind
// always has all that it needs from the others.
func (in *Inbox) Submit(ctx context.Context, work []scheduler.Work) error {
	count := 0
	for _, w := range work {
		count += len(w.Instructions)
	}
	unfinished := in.unfinished.Add(int64(count))
	in.mu.Lock()
	in.mail.work = append(in.mail.work, work...)
	in.mu.Unlock()
	in.Wake()
	for unfinished > in.most {
		select {
		case <-in.room:
			unfinished = in.unfinished.Load()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Enter starts an agreement, whatever work is waiting.
func (in *Inbox) Enter(a *agreement.Agreement) {
	in.mu.Lock()
	in.mail.agreements = append(in.mail.agreements, a)
	in.mu.Unlock()
	in.Wake()
}

// Nudge has the executor abandon a census that the program is waiting for, if the rank has been
// without work for some time.
func (in *Inbox) Nudge(c *agreement.Census, patience time.Duration) {
	c.Nudged = true
	in.mu.Lock()
	in.mail.nudge = nudge{c, patience}
	in.mu.Unlock()
	in.Wake()
}

// Visit has the executor call f between two turns. Only one call may be waiting.
func (in *Inbox) Visit(f func()) {
	in.mu.Lock()
	in.mail.visit = f
	in.mu.Unlock()
	in.Wake()
}

func (in *Inbox) report(r result) {
	in.mu.Lock()
	in.mail.results = append(in.mail.results, r)
	in.mu.Unlock()
	in.Wake()
}

// take moves the waiting mail into m. The slices that m held, which the executor has
// read, are reused for the next mail.
func (in *Inbox) take(m *mail) {
	clear(m.work)
	clear(m.agreements)
	in.woken.Store(false)
	in.mu.Lock()
	*m, in.mail = in.mail, mail{work: m.work[:0], agreements: m.agreements[:0], results: m.results[:0]}
	in.mu.Unlock()
}

func (in *Inbox) retire(instructions int) {
	if instructions == 0 {
		return
	}
	if left := in.unfinished.Add(-int64(instructions)); left <= in.most/2 && left+int64(instructions) > in.most/2 {
		in.room.Ring()
	}
}

// Drained reports whether all instructions that were submitted have finished.
func (in *Inbox) Drained() bool { return in.unfinished.Load() == 0 }

// hungry reports whether the scheduler is free to add work.
func (in *Inbox) hungry() bool { return in.unfinished.Load() <= in.most/2 }
