package job

import "github.com/celerity-go/celerity/internal/transport/agreement"

// Ranks that exchange no data would drift apart without limit, and the open
// agreements between them pile up. So after this many routine agreements a rank
// makes a milestone, and waits until all have passed the one before. That leaves
// lookahead at least 32,768 tasks to hold.
const milestoneEvery = 256

type drift struct {
	routine   int
	milestone *agreement.Agreement
}

// agreeRoutinely enters an agreement on a full window of steps.
func (r *Rank) agreeRoutinely() {
	d := &r.drift
	if d.routine++; d.routine < milestoneEvery {
		r.inbox.Enter(r.ledger.CloseRoutinely())
		return
	}
	previous := d.milestone
	*d = drift{milestone: r.ledger.Close()}
	r.inbox.Enter(d.milestone)
	if previous != nil {
		_ = r.Await(previous.Done) // after a failure, submits do nothing
	}
}
