package device

import (
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// A Memory is an address space of one rank.
type Memory int

const (
	// Host is ordinary pageable memory. It may have been allocated by anyone.
	Host Memory = iota
	// Pinned is host memory that devices copy from and to at full speed.
	Pinned
	firstDevice
)

// Of returns the memory of one of the rank's devices.
func Of(device int) Memory { return firstDevice + Memory(device) }

// Device returns the device that owns the memory: negative for host memory.
func (m Memory) Device() int { return int(m - firstDevice) }

// Config is what a backend is opened with.
type Config struct {
	// Devices is how many devices the rank uses. With 0 the backend chooses: one
	// on the CPU, or the rank's share of the node's GPUs. With more than that
	// share, devices share a GPU, and still have separate memories.
	Devices int
	// Threads is how many threads run CPU kernels, the caller of Poll included. For
	// GPUs it is how many may be busy at once.
	Threads int
	// LocalRank and LocalRanks place the rank among those that share its GPUs.
	LocalRank, LocalRanks int
	// Wake tells the executor that Poll has something to report. Any goroutine
	// may call it, and it does not block.
	Wake func()
	// Timed asks for the times and the stream of each Op.
	Timed bool
}

// Info describes an open backend.
type Info struct {
	Name    string // "go", "cpu", "cuda" or "hip"
	Devices int
	GPUs    int // that those lie on
	// HostAddressable is set if the host may touch the devices' memories.
	HostAddressable bool
	// Capacity is the bytes that each device has to itself, if they are not the host's.
	Capacity int
	// Orders is set if the backend honours Op.After.
	Orders bool
	// A backend that runs Sweeps has some Threads, each with so many bytes of Cache to itself.
	Threads, Cache int
}

// IsGPU reports whether the backend with a name runs kernels on GPUs. Any other runs them on
// the host. The name is one that has been chosen, so not "auto".
func IsGPU(name string) bool { return name == "cuda" || name == "hip" }

// A Backend runs work on the devices of one rank.
//
// One goroutine, locked to its thread, opens it and makes every call. No call
// waits for work that is in flight, except Close. After any error the only call
// is Close. Many backends may be open in one process.
type Backend interface {
	Info() Info

	// Alloc returns memory, aligned to 64 bytes or more, that work submitted
	// later sees as zeros.
	Alloc(m Memory, bytes int) (unsafe.Pointer, error)
	// Free releases an allocation that no work in flight uses.
	Free(m Memory, p unsafe.Pointer, bytes int) error

	// Submit starts work. The backend owns op until Poll has returned it.
	Submit(op *Op) error
	// Poll appends the ops that have finished, in any order. A CPU backend runs
	// the caller's share of the work here, for a fraction of a millisecond where
	// the items allow, and says in State whether it has more. If an op failed,
	// the error is an *OpError.
	Poll(done []*Op) ([]*Op, State, error)

	// Close waits until no work touches memory any more, dropping what it can,
	// and frees everything, allocations included.
	Close() error
}

// State tells the executor how to wait.
type State uint8

const (
	// Quiet means that Poll has nothing to do until Wake or Submit is called.
	Quiet State = iota
	// Waiting means that work is in flight whose end only Poll discovers.
	Waiting
	// Working means that Poll has work for the caller: call it again at once.
	Working
)

// A Kind is a kind of Op.
type Kind uint8

const (
	KindCopy Kind = iota
	KindFill
	KindLaunch
	KindCall
	KindAdd
	KindFragments
	KindSweep
)

// An Op is one piece of asynchronous work. Kind selects the field that counts.
type Op struct {
	Kind   Kind
	Device int // of a launch or a call
	Copy   Copy
	Fill   Fill
	Add    Add
	Launch launch.Launch
	// Plan, unless nil, is where a GPU keeps the plan of a launch. All the ops that
	// share one differ only in their kernel's plain values and in their Checks.
	Plan *launch.Plan
	// Call enqueues a library's work on the stream that it is given, with the
	// device's context current. On the CPU it does the work itself, off the
	// polling goroutine, and the stream is nil.
	Call      func(stream unsafe.Pointer) error
	Fragments Fragments
	Sweep     Sweep

	// After lists ops that this one must follow. They have been submitted and
	// Poll has not returned them. It is empty unless Info.Orders is set, and is
	// valid only during Submit.
	After []*Op
	// Urgent marks work that a message is waiting for.
	Urgent bool
	// Chained marks a launch whose end only further launches on its device are
	// waiting for. Poll may then return it late, together with those.
	Chained bool

	// With Config.Timed, the backend says when the op really ran, by package clock,
	// and on which of its device's streams, before Poll returns it.
	Began, Ended time.Duration
	Stream       int

	ID      int // the executor's; the backend ignores it
	Private int // the backend's; the executor ignores it
}

// A Copy moves Planes × Rows runs of Width bytes. None of the three is 0, and
// the two sides do not overlap.
type Copy struct {
	Dst, Src            Side
	Width, Rows, Planes int
}

// A Side is one end of a Copy. Pitches are in bytes. RowPitch is at least
// Width, and PlanePitch is a multiple of RowPitch and at least Rows of them.
type Side struct {
	Memory               Memory
	Data                 unsafe.Pointer
	RowPitch, PlanePitch int
}

// A Fill stores Count copies of Pattern, one after another.
type Fill struct {
	Memory  Memory
	Data    unsafe.Pointer
	Pattern []byte // never changes
	Count   int
}

// An Add sets Dst to X + Y, element by element. All three are contiguous and lie
// in one device's memory, or anywhere if that is Info.HostAddressable. Dst may be
// X or Y, and otherwise overlaps neither.
type Add struct {
	Memory    Memory
	Dst, X, Y unsafe.Pointer
	Number    reduce.Number
	Count     int // not 0
	// Rounds ends a sum of windows. Only X holds windows then. Dst and Y hold
	// floats, and Y may be nil.
	Rounds bool
}

// An OpError is the failure of one op: a kernel's panic or fault, or a driver's
// error. The executor adds the kernel's name and the user's call site.
type OpError struct {
	Op  *Op
	Err error
}

func (e *OpError) Error() string { return e.Err.Error() }
func (e *OpError) Unwrap() error { return e.Err }
