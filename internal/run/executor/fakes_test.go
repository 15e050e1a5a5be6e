package executor

import (
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/taskgraph"
)

// A rig drives an executor turn by turn, on the test's own goroutine. Its backend and
// transport note what is started, and finish nothing until the test says so.
//
// Instructions are known by their IDs, which count from 1 in the order of submitting.
type rig struct {
	t        *testing.T
	executor *Executor
	inbox    *Inbox
	orders   bool

	started  []string
	ops      map[int]*device.Op        // in flight
	messages map[int]transport.Message // in flight
	finished []int
	failure  error // that the backend reports next
}

// newRig returns a rig whose backend orders its own work, as a GPU does, or else does not.
func newRig(t *testing.T, orders bool) *rig {
	r := &rig{t: t, inbox: NewInbox(), orders: orders, ops: map[int]*device.Op{}, messages: map[int]transport.Message{}}
	e, err := New(r.inbox, fakeBackend{rig: r}, fakeTransport{rig: r}, Config{})
	r.must(err)
	t.Cleanup(func() { r.must(e.Close()) })
	e.ctx, r.executor = t.Context(), e
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newKernel() *task.Task {
	k := &launch.Kernel{Struct: launch.Struct{Name: "step"}}
	return &task.Task{Kind: taskgraph.Kernel, Kernel: k, Struct: &k.Struct, Split: new(split.Split), Args: unsafe.Pointer(new(int))}
}

// submit hands over the instructions of a new kernel.
func (r *rig) submit(instructions ...*instr.Instruction) {
	r.submitWork(scheduler.Work{Task: newKernel(), Instructions: instructions})
}

func (r *rig) submitWork(work ...scheduler.Work) { r.must(r.inbox.Submit(r.t.Context(), work)) }

// settle runs turns until nothing more happens.
func (r *rig) settle() error {
	for e := r.executor; ; {
		if _, err := e.turn(); err != nil {
			return err
		}
		if !e.progressed() {
			return nil
		}
		e.retire()
	}
}

// finish completes some instructions that are in flight.
func (r *rig) finish(ids ...int) *rig {
	r.finished = append(r.finished, ids...)
	return r
}

// starts checks what the executor starts next, and in which order.
func (r *rig) starts(want ...string) {
	r.t.Helper()
	r.must(r.settle())
	if !slices.Equal(r.started, want) {
		r.t.Fatalf("the executor started %q, and not %q", r.started, want)
	}
	r.started = nil
}

func (r *rig) note(format string, args ...any) {
	r.started = append(r.started, fmt.Sprintf(format, args...))
}

// takeFinished removes those of some things in flight that the test has finished, and reports each.
func takeFinished[T any](r *rig, inFlight map[int]T, report func(T)) {
	r.finished = slices.DeleteFunc(r.finished, func(id int) bool {
		thing, ok := inFlight[id]
		if ok {
			delete(inFlight, id)
			report(thing)
		}
		return ok
	})
}

type fakeBackend struct {
	device.Backend // nil: the executor must call nothing else
	*rig
}

func (b fakeBackend) Info() device.Info {
	return device.Info{Devices: 1, HostAddressable: true, Orders: b.orders}
}

func (b fakeBackend) Alloc(_ device.Memory, bytes int) (unsafe.Pointer, error) {
	b.note("alloc %d bytes", bytes)
	return unsafe.Pointer(&make([]byte, bytes)[0]), nil
}

func (b fakeBackend) Free(_ device.Memory, _ unsafe.Pointer, bytes int) error {
	b.note("free %d bytes", bytes)
	return nil
}

func (b fakeBackend) Submit(op *device.Op) error {
	text := fmt.Sprint("launch ", op.ID)
	for _, before := range op.After {
		text += fmt.Sprint(" after ", before.ID)
	}
	b.note("%s", text)
	b.ops[op.ID] = op
	return nil
}

func (b fakeBackend) Poll(done []*device.Op) ([]*device.Op, device.State, error) {
	takeFinished(b.rig, b.ops, func(op *device.Op) { done = append(done, op) })
	return done, device.Waiting, b.failure
}

type fakeTransport struct {
	transport.Transport // nil: the executor must call nothing else
	*rig
}

func (fakeTransport) Info() transport.Info { return transport.Info{Ranks: 2, Tags: 32_000} }

func (f fakeTransport) Send(m transport.Message) error    { return f.post("send", m) }
func (f fakeTransport) Receive(m transport.Message) error { return f.post("receive", m) }

func (f fakeTransport) post(what string, m transport.Message) error {
	f.note("%s %d", what, m.ID)
	f.messages[m.ID] = m
	return nil
}

func (f fakeTransport) Poll(done []int) ([]int, error) {
	takeFinished(f.rig, f.messages, func(m transport.Message) { done = append(done, m.ID) })
	return done, nil
}
