package devicetest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
)

const patience = time.Minute

var memories = []device.Memory{device.Host, device.Pinned, device.Of(0), device.Of(1)}

// A rig plays the executor.
type rig struct {
	*testing.T
	backend  device.Backend
	random   *rand.Rand
	woken    chan struct{}
	inFlight map[*device.Op]bool
	failed   bool // the backend has returned an error, which Close may repeat
}

func newRig(t *testing.T, open Opener) *rig {
	r := &rig{T: t, random: rand.New(rand.NewPCG(1, 2)), woken: make(chan struct{}, 1), inFlight: map[*device.Op]bool{}}
	wake := func() {
		select {
		case r.woken <- struct{}{}:
		default:
		}
	}
	var err error
	r.backend, err = open(device.Config{Devices: 2, Threads: 1, LocalRanks: 1, Wake: wake})
	r.must(err)
	if info := r.backend.Info(); info.Devices != 2 || info.Name == "" {
		t.Errorf("asked for 2 devices, and got %+v", info)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) close() {
	if r.backend == nil {
		return
	}
	if err := r.backend.Close(); err != nil && !r.failed {
		r.Errorf("Close: %v", err)
	}
	r.backend = nil
}

// submit starts op after the given ops, leaving the order to a backend that can
// keep it.
func (r *rig) submit(op *device.Op, after ...*device.Op) *device.Op {
	r.Helper()
	if !r.backend.Info().Orders {
		r.must(r.await(after...))
	}
	listed := map[*device.Op]bool{}
	for _, earlier := range after {
		if r.inFlight[earlier] && !listed[earlier] {
			op.After, listed[earlier] = append(op.After, earlier), true
		}
	}
	r.inFlight[op] = true
	r.must(r.backend.Submit(op))
	clear(op.After) // it is valid only during Submit
	return op
}

// await polls until the ops have been returned.
func (r *rig) await(ops ...*device.Op) error {
	r.Helper()
	deadline := time.Now().Add(patience)
	for _, op := range ops {
		for r.inFlight[op] {
			state, err := r.poll()
			switch {
			case err != nil:
				return err
			case time.Now().After(deadline):
				r.Fatalf("%d ops have not finished in %v", len(r.inFlight), patience)
			case state == device.Waiting:
				runtime.Gosched()
			case state == device.Quiet && r.inFlight[op]:
				r.sleep()
			}
		}
	}
	return nil
}

func (r *rig) poll() (device.State, error) {
	marker := new(device.Op)
	done, state, err := r.backend.Poll([]*device.Op{marker})
	if err != nil {
		r.failed = true
		return state, err
	}
	if len(done) == 0 || done[0] != marker {
		r.Fatal("Poll did not append to its argument")
	}
	for _, op := range done[1:] {
		if !r.inFlight[op] {
			r.Fatalf("Poll returned an op that is not in flight: %+v", op)
		}
		delete(r.inFlight, op)
	}
	return state, nil
}

func (r *rig) sleep() {
	select {
	case <-r.woken:
	case <-time.After(patience):
		r.Fatalf("the backend went quiet with %d ops in flight, and never called Wake", len(r.inFlight))
	}
}

// run submits independent ops, and waits for them.
func (r *rig) run(ops ...*device.Op) {
	r.Helper()
	for _, op := range ops {
		r.submit(op)
	}
	r.must(r.await(ops...))
}

// mustFail runs an op that has to be blamed for an error with the given text.
func (r *rig) mustFail(op *device.Op, text string) error {
	r.Helper()
	r.inFlight[op], r.failed = true, true
	err := r.backend.Submit(op)
	if err == nil {
		err = r.await(op)
	}
	if blame, ok := errors.AsType[*device.OpError](err); !ok || blame.Op != op || !strings.Contains(err.Error(), text) {
		r.Fatalf("got %#v (%v), want an *OpError for the op that says %q", err, err, text)
	}
	return err
}

// An area is an allocation.
type area struct {
	memory device.Memory
	data   unsafe.Pointer
	bytes  int
}

func (r *rig) alloc(m device.Memory, bytes int) area {
	r.Helper()
	p, err := r.backend.Alloc(m, bytes)
	r.must(err)
	return area{m, p, bytes}
}

func (r *rig) free(areas ...area) {
	r.Helper()
	for _, a := range areas {
		r.must(r.backend.Free(a.memory, a.data, a.bytes))
	}
}

func copyOp(dst, src area) *device.Op {
	side := func(a area) device.Side {
		return device.Side{Memory: a.memory, Data: a.data, RowPitch: a.bytes, PlanePitch: a.bytes}
	}
	return &device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: side(dst), Src: side(src), Width: src.bytes, Rows: 1, Planes: 1}}
}

// holding returns a new allocation with the given contents.
func (r *rig) holding(m device.Memory, contents []byte) area {
	r.Helper()
	a, staging := r.alloc(m, len(contents)), r.alloc(device.Host, len(contents))
	copy(hostmem.Bytes(staging.data, staging.bytes), contents)
	r.run(copyOp(a, staging))
	r.free(staging)
	return a
}

// expect compares all of an allocation with what it should hold.
func (r *rig) expect(a area, want []byte, what string) {
	r.Helper()
	staging := r.alloc(device.Host, a.bytes)
	got := hostmem.Bytes(staging.data, a.bytes)
	got[0], got[a.bytes-1] = ^want[0], ^want[a.bytes-1]
	r.run(copyOp(staging, a))
	if !bytes.Equal(got, want) {
		at := 0
		for got[at] == want[at] {
			at++
		}
		r.Fatalf("%s: byte %d of %d in memory %d is %#x, want %#x", what, at, a.bytes, a.memory, got[at], want[at])
	}
	r.free(staging)
}

func (r *rig) noise(n int) []byte {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(r.random.Uint32())
	}
	noise := make([]byte, n)
	_, _ = rand.NewChaCha8(seed).Read(noise) // never fails
	return noise
}
