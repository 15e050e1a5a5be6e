package executor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
)

// The instructions of these tests use one block of memory. Their arguments are their
// Deps, which count back: launchAfter(1) follows the instruction just before it.

func newBlock() *instr.Allocation { return &instr.Allocation{ID: 1, Memory: device.Of(0), Size: 64} }

func alloc(a *instr.Allocation) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Alloc, Dst: instr.Place{Allocation: a}}
}

func freeAfter(a *instr.Allocation, deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Free, Dst: instr.Place{Allocation: a}, Deps: deps}
}

func launchAfter(deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Launch, Run: new(instr.Run), Deps: deps}
}

func launchOn(a *instr.Allocation, deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Launch, Run: &instr.Run{Views: make([]access.View, 1), Allocations: []*instr.Allocation{a}}, Deps: deps}
}

func sendAfter(paced bool, deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Send, Src: instr.Place{Allocation: newBlock()}, Message: instr.Message{Peer: 1, Paced: paced}, Bytes: 8, Deps: deps}
}

func receiveAfter(deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Receive, Dst: instr.Place{Allocation: newBlock()}, Message: instr.Message{Peer: 1}, Bytes: 8, Deps: deps}
}

func signalAfter(deps ...int) *instr.Instruction {
	return &instr.Instruction{Kind: instrgraph.Signal, EndsTask: true, Deps: deps}
}

func TestAnInstructionWaitsForItsDependenciesAndForNothingElse(t *testing.T) {
	r := newRig(t, false)
	r.submit(launchAfter(), launchAfter())
	r.submit(launchAfter(2), launchAfter(2), launchAfter(2, 1))
	r.starts("launch 1", "launch 2")
	r.finish(2).starts("launch 4")
	r.finish(4).starts()
	r.finish(1).starts("launch 3")
	r.finish(3).starts("launch 5")
	r.submit(launchAfter(5)) // on one that has long finished
	r.starts("launch 6")
}

func TestABackendThatOrdersGetsAChainAtOnceButASendWaitsForItsEnd(t *testing.T) {
	r := newRig(t, true)
	r.submit(launchAfter(), launchAfter(1), sendAfter(false, 1), launchAfter(1))
	r.starts("launch 1", "launch 2 after 1")
	r.finish(1).starts()
	r.finish(2).starts("send 3")
	r.finish(3).starts("launch 4")
}

func TestReceivesArePostedLast(t *testing.T) {
	r := newRig(t, false)
	r.submit(receiveAfter(), sendAfter(false), launchAfter(), launchAfter(3))
	r.starts("send 2", "launch 3", "receive 1")
	r.finish(1).starts("launch 4")
}

func TestTheNthSendAndTheNthReceiveShareATagInWhateverOrderTheyArePosted(t *testing.T) {
	r := newRig(t, false)
	r.submit(launchAfter(), sendAfter(false, 1), sendAfter(false), receiveAfter(), receiveAfter())
	r.starts("launch 1", "send 3", "receive 4", "receive 5")
	r.finish(1).starts("send 2")
	if m := r.messages; m[2].Tag != m[4].Tag || m[3].Tag != m[5].Tag || m[2].Tag == m[3].Tag {
		t.Errorf("the messages are %+v", m)
	}
}

func TestAPacedSendWaitsForOlderOnesButNeverForYounger(t *testing.T) {
	r := newRig(t, false)
	r.submit(launchAfter(), sendAfter(true, 1), sendAfter(true), sendAfter(true), sendAfter(true), sendAfter(false))
	r.starts("launch 1", "send 3", "send 4", "send 6")
	r.finish(1).starts("send 2")
	r.finish(3).starts()
	r.finish(2).starts("send 5")
}

func TestAFullDeviceTakesOnlyUrgentWork(t *testing.T) {
	r := newRig(t, true)
	var want []string
	for id := 1; id <= maxOps; id++ {
		r.submit(launchAfter())
		want = append(want, fmt.Sprint("launch ", id))
	}
	r.starts(want...)
	urgent := launchAfter()
	urgent.Urgent = true
	r.submit(launchAfter(), urgent)
	r.starts(fmt.Sprint("launch ", maxOps+2))
	r.finish(1, 2).starts(fmt.Sprint("launch ", maxOps+1))
}

func TestMemoryIsFreedAfterItsLastUse(t *testing.T) {
	r, block := newRig(t, true), newBlock()
	r.submit(alloc(block), launchOn(block, 1), freeAfter(block, 1))
	r.starts("alloc 64 bytes", "launch 2")
	if r.ops[2].Launch.Views[0].Data == nil {
		t.Error("the launch lacks the address")
	}
	r.finish(2).starts("free 64 bytes")
}

func TestTheProgramIsWokenOnceItsFenceHasRun(t *testing.T) {
	r, fence := newRig(t, false), newKernel()
	fence.Done = make(chan struct{})
	woken := func() bool {
		select {
		case <-fence.Done:
			return true
		default:
			return false
		}
	}
	r.submitWork(scheduler.Work{Task: fence, Instructions: []*instr.Instruction{receiveAfter(), signalAfter(1)}})
	r.starts("receive 1")
	early := woken()
	r.finish(1).starts()
	if early || !woken() {
		t.Errorf("woken before the data came: %t, and after: %t", early, woken())
	}
}

func TestAFailedLaunchIsBlamedOnItsTask(t *testing.T) {
	r, cause := newRig(t, false), errors.New("out of luck")
	r.submit(launchAfter())
	r.starts("launch 1")
	r.failure = &device.OpError{Op: r.ops[1], Err: cause}
	if err := r.settle(); !errors.Is(err, cause) || !strings.Contains(err.Error(), "kernel step") {
		t.Errorf("the error is %v", err)
	}
}
