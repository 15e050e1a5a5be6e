package gputest

import (
	_ "embed"
	"errors"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

//go:embed kernels.cu.txt
var source string

const blockThreads = 256

// params is both a launch's Args and the kernel's parameter.
type params struct {
	out, in, fault unsafe.Pointer
	count, lanes   uint32
}

// code is a hand-written launch.Code for one entry point of a source.
type code struct {
	launch.Code   // nil: a GPU backend has no use for the rest
	source, entry string
}

var errFaulty = errors.New("the kernel faulted")

func kernelOf(source, entry string) *launch.Kernel {
	return &launch.Kernel{Struct: launch.Struct{Name: entry}, Code: code{source: source, entry: entry}}
}

var increment, faulty, sum = kernelOf(source, "increment"), kernelOf(source, "faulty"), kernelOf(source, "sum")

func (c code) DeviceSource() string          { return c.source }
func (code) Fault(*launch.FaultRecord) error { return errFaulty }

func (c code) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	p := (*params)(l.Args)
	p.fault, p.lanes = target.Fault, uint32(target.Lanes)
	*plan = launch.Plan{Dispatches: append(plan.Dispatches[:0], p.dispatch(c.entry))}
}

func (p *params) dispatch(entry string) launch.Dispatch {
	return launch.Dispatch{
		Entry:  entry,
		Grid:   [3]int{(int(p.count) + blockThreads - 1) / blockThreads, 1, 1},
		Block:  [3]int{blockThreads, 1, 1},
		Params: unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)),
	}
}

func launchOp(k *launch.Kernel, out, in array) *device.Op {
	args := &params{out: out.data, in: in.data, count: uint32(in.words)}
	return &device.Op{Kind: device.KindLaunch, Device: out.memory.Device(), Launch: launch.Launch{Kernel: k, Args: unsafe.Pointer(args)}}
}
