package launch

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
)

// Code is what `celerity gen` made of a kernel. It is safe for concurrent use.
type Code interface {
	// SetsAll reports whether every item is proved to set the element with the
	// item's own index through a field of the kernel.
	SetsAll(field int) bool

	// Grouped reports whether each item is a work group, which fills vectors by itself.
	Grouped() bool
	// LeastItems is how many items RunHost needs at a time to be fast, or 0 if a few vectors will do.
	LeastItems() int
	// Vectorised reports whether Pack and RunHost work: they do not without cgo.
	Vectorised() bool
	// Pack builds the argument block of a launch, reusing the capacity of block.
	Pack(l *Launch, block []byte) []byte
	// RunHost runs some of a launch's items on the calling thread. Calls may
	// share a block, unless the kernel has a reduction. The error is a fault of
	// the kernel, such as a division by zero.
	RunHost(block []byte, items Items) error

	// DeviceSource returns the source for NVRTC and hipRTC. It includes no header.
	DeviceSource() string
	// Variants lists the Defines that Plan may ask for, the usual one first.
	Variants() []string
	// Plan works out how a GPU runs a launch, reusing the capacity of plan.
	Plan(l *Launch, target *Target, plan *Plan)
	// Patch updates the plan of a launch that differed from l only in its plain values,
	// its Checks and its FaultRecord. If it reports false, the launch needs a new plan.
	Patch(l *Launch, target *Target, plan *Plan) bool
	// Fault explains a record that device code left, or returns nil if the
	// record is still zero or belongs to another kernel.
	Fault(record *FaultRecord) error
}

// A Target describes a GPU.
type Target struct {
	Lanes           int // of a warp: 32 or 64
	Multiprocessors int
	MaxGrid         [3]int
	// Fault is device-visible memory for one FaultRecord, zero until a kernel
	// faults. The first fault wins.
	Fault unsafe.Pointer
}

// A FaultRecord is written by device code in place of a Go panic. Its first
// word is zero until then.
type FaultRecord [8]uint64

// A Plan is a sequence of GPU kernels that run one after another on one stream.
type Plan struct {
	// Defines are the macros to compile DeviceSource with, such as "A=1 B=0".
	Defines string
	// FastMath allows the compiler to fuse, and to approximate division and
	// roots. Without it the source must be compiled with neither, and with
	// denormals kept.
	FastMath bool
	// Scratch is how many bytes of device memory the dispatches need to
	// themselves. The contents are undefined at first.
	Scratch    int
	Dispatches []Dispatch
	// Checks are those of the launch that was planned. Table is where Plan lays them
	// out, before they go into Params.
	Checks []access.Check
	Table  []byte
}

// A Dispatch is one launch of an extern "C" __global__ function with a single
// struct parameter.
type Dispatch struct {
	Entry       string
	Grid, Block [3]int // x, y, z
	Params      []byte
	// ScratchAt is where in Params the backend must store the scratch memory's
	// 8-byte address, if the plan has any.
	ScratchAt int
	// ValuesAt is where in Params the kernel's plain values start. It is 0 if the
	// dispatch has neither those nor a FaultRecord, as one that uploads checks.
	ValuesAt int
}
