package submit

import (
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// The kinds of step that a program takes.
const (
	stepKernel = iota
	stepHost
	stepLibrary
	stepFence
	stepCreate
	stepFree
	stepBarrier
	stepStopping
	stepEnd
	stepCollective
)

// stepNames has what a report of diverging ranks calls each kind of step.
var stepNames = []string{
	stepKernel: "a kernel", stepHost: "a host task", stepLibrary: "a library task", stepFence: "a fence", stepCreate: "a new buffer",
	stepFree: "a Free", stepBarrier: "a barrier", stepStopping: "a call of Stopping", stepEnd: "the end of the program",
	stepCollective: "a collective",
}

var stepOf = map[taskgraph.Kind]int{
	taskgraph.Kernel: stepKernel, taskgraph.Host: stepHost, taskgraph.Library: stepLibrary,
	taskgraph.Fence: stepFence, taskgraph.Create: stepCreate, taskgraph.Free: stepFree, taskgraph.Collective: stepCollective,
}

// Ranks that exchange no data would drift apart without limit, and the open agreements
// between them pile up. So after milestoneEvery routine agreements, for which nobody
// waits, a rank makes a milestone, and waits until all ranks have passed the one before.
// That leaves lookahead at least 32,768 tasks to hold.
const milestoneEvery = 256

// agreements makes sure that every rank submits the same stream. It notes each step in a
// ledger, and now and then has the ranks compare the steps since the last time.
type agreements struct {
	rank     *Rank
	peers    *Peers // nil if there is nobody to agree with
	compared bool   // there are other ranks, so steps need their hashes
	ledger   *agreement.Ledger

	routine   int // routine agreements since the milestone
	milestone *agreement.Agreement
}

func newAgreements(r *Rank, peers *Peers) agreements {
	return agreements{rank: r, peers: peers, compared: checks.Divergence && peers != nil && r.Topology.Ranks() > 1, ledger: agreement.NewLedger(stepNames)}
}

// note enters a step in the ledger, and starts a routine agreement if that is then full.
func (a *agreements) note(s agreement.Step) {
	if a.compared && !a.rank.Failed() && a.ledger.Add(s) {
		a.agreeRoutinely()
	}
}

// noteAndAgree enters a step in the ledger, and starts an agreement on all steps so far.
// It returns nil if no ranks are compared.
func (a *agreements) noteAndAgree(s agreement.Step) *agreement.Agreement {
	if !a.compared || a.rank.Failed() {
		return nil
	}
	a.ledger.Add(s)
	agreed := a.ledger.Close()
	a.peers.Enter(agreed)
	return agreed
}

// prepare returns an agreement for the executor to enter, once it has come that far. It
// returns nil if there are no peers.
func (a *agreements) prepare() *agreement.Agreement {
	if a.peers == nil {
		return nil
	}
	return a.ledger.Close()
}

func (a *agreements) agreeRoutinely() {
	a.routine++
	if a.routine < milestoneEvery {
		a.peers.Enter(a.ledger.CloseRoutinely())
		return
	}
	previous := a.milestone
	a.routine, a.milestone = 0, a.ledger.Close()
	a.peers.Enter(a.milestone)
	if previous != nil {
		_ = a.rank.await(previous.Done) // after a failure, submits do nothing
	}
}
