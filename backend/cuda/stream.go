//go:build cuda && cgo && linux

package cuda

/*
#include <cuda.h>

// Passing the parameters as one buffer lets the driver check their size.
static CUresult launch(CUfunction f, CUstream s, unsigned gx, unsigned gy, unsigned gz,
		unsigned bx, unsigned by, unsigned bz, unsigned char *params, size_t size) {
	void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, params, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
	return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, 0, s, NULL, extra);
}

// Returning both keeps Go from allocating room for the time.
typedef struct { CUresult result; float milliseconds; } interval;
static interval elapsed(CUevent from, CUevent to) {
	interval i = {0};
	i.result = cuEventElapsedTime(&i.milliseconds, from, to);
	return i;
}
*/
import "C"

import (
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/model/launch"
)

func (*driver) NewStream(urgent bool) (gpu.Stream, error) {
	var least, greatest C.int
	if err := check("cuCtxGetStreamPriorityRange", C.cuCtxGetStreamPriorityRange(&least, &greatest)); err != nil {
		return nil, err
	}
	priority := least
	if urgent {
		priority = greatest
	}
	s, err := cu.MakeStreamWithPriority(int(priority), cu.NonBlocking)
	return as[gpu.Stream](s), explain("cuStreamCreateWithPriority", err)
}

func (*driver) DestroyStream(s gpu.Stream) error {
	stream := as[cu.Stream](s)
	return explain("cuStreamDestroy", stream.Destroy())
}

func (*driver) Synchronize(s gpu.Stream) error {
	return explain("cuStreamSynchronize", as[cu.Stream](s).Synchronize())
}

func (*driver) NewEvent(timed bool) (gpu.Event, error) {
	flags := cu.DisableTiming
	if timed {
		flags = cu.DefaultEvent
	}
	e, err := cu.MakeEvent(flags)
	return as[gpu.Event](e), explain("cuEventCreate", err)
}

func (*driver) DestroyEvent(e gpu.Event) error {
	event := as[cu.Event](e)
	return explain("cuEventDestroy", cu.DestroyEvent(&event))
}

func (*driver) Record(e gpu.Event, s gpu.Stream) error {
	return explain("cuEventRecord", as[cu.Event](e).Record(as[cu.Stream](s)))
}

func (*driver) Wait(s gpu.Stream, e gpu.Event) error {
	return explain("cuStreamWaitEvent", as[cu.Stream](s).Wait(as[cu.Event](e), 0))
}

// Reached makes its own call: gorgonia.org/cu would allocate an error for each "not yet".
func (*driver) Reached(e gpu.Event) (bool, error) {
	result := C.cuEventQuery(C.CUevent(e))
	if result == C.CUDA_ERROR_NOT_READY {
		return false, nil
	}
	return result == C.CUDA_SUCCESS, check("cuEventQuery", result)
}

func (*driver) Elapsed(from, to gpu.Event) (time.Duration, error) {
	i := C.elapsed(C.CUevent(from), C.CUevent(to))
	return time.Duration(float64(i.milliseconds) * float64(time.Millisecond)), check("cuEventElapsedTime", i.result)
}

func (*driver) Load(image []byte) (gpu.Module, error) {
	m, err := cu.LoadData(string(image))
	return as[gpu.Module](m), explain("cuModuleLoadData", err)
}

func (*driver) Unload(m gpu.Module) error {
	return explain("cuModuleUnload", as[cu.Module](m).Unload())
}

func (*driver) Function(m gpu.Module, name string) (gpu.Function, error) {
	f, err := as[cu.Module](m).Function(name)
	return as[gpu.Function](f), explain("cuModuleGetFunction", err)
}

func (*driver) Launch(s gpu.Stream, f gpu.Function, d *launch.Dispatch) error {
	return check("cuLaunchKernel", C.launch(C.CUfunction(f), C.CUstream(s),
		C.uint(d.Grid[0]), C.uint(d.Grid[1]), C.uint(d.Grid[2]), C.uint(d.Block[0]), C.uint(d.Block[1]), C.uint(d.Block[2]),
		(*C.uchar)(unsafe.SliceData(d.Params)), C.size_t(len(d.Params))))
}
