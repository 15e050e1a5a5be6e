//go:build hip && cgo && linux

package hip

/*
#include <stdlib.h>
#include "runtime.h"

static hipError_t launch(hipFunction_t f, hipStream_t s, unsigned gx, unsigned gy, unsigned gz,
		unsigned bx, unsigned by, unsigned bz, unsigned char *params, size_t size) {
	void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, params, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
	return celerity_hipModuleLaunchKernel(f, gx, gy, gz, bx, by, bz, 0, s, NULL, extra);
}

// Returning both keeps Go from allocating room for the time.
typedef struct { hipError_t result; float milliseconds; } interval;
static interval elapsed(hipEvent_t from, hipEvent_t to) {
	interval i = {0};
	i.result = celerity_hipEventElapsedTime(&i.milliseconds, from, to);
	return i;
}
*/
import "C"

import (
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/model/launch"
)

func (*driver) NewStream(urgent bool) (gpu.Stream, error) {
	// 0 is the normal priority, which unlike in CUDA is not the least.
	var least, greatest, priority C.int
	if err := check("hipDeviceGetStreamPriorityRange", C.celerity_hipDeviceGetStreamPriorityRange(&least, &greatest)); err != nil {
		return nil, err
	}
	if urgent {
		priority = greatest
	}
	var s C.hipStream_t
	err := check("hipStreamCreateWithPriority", C.celerity_hipStreamCreateWithPriority(&s, C.hipStreamNonBlocking, priority))
	return gpu.Stream(s), err
}

func (*driver) DestroyStream(s gpu.Stream) error {
	return check("hipStreamDestroy", C.celerity_hipStreamDestroy(C.hipStream_t(s)))
}

func (*driver) Synchronize(s gpu.Stream) error {
	return check("hipStreamSynchronize", C.celerity_hipStreamSynchronize(C.hipStream_t(s)))
}

// NewEvent asks for a release to the whole system, since the host and other GPUs
// read what came before the event.
func (*driver) NewEvent(timed bool) (gpu.Event, error) {
	flags := C.uint(C.hipEventReleaseToSystem)
	if !timed {
		flags |= C.hipEventDisableTiming
	}
	var e C.hipEvent_t
	err := check("hipEventCreateWithFlags", C.celerity_hipEventCreateWithFlags(&e, flags))
	return gpu.Event(e), err
}

func (*driver) DestroyEvent(e gpu.Event) error {
	return check("hipEventDestroy", C.celerity_hipEventDestroy(C.hipEvent_t(e)))
}

func (*driver) Record(e gpu.Event, s gpu.Stream) error {
	return check("hipEventRecord", C.celerity_hipEventRecord(C.hipEvent_t(e), C.hipStream_t(s)))
}

func (*driver) Wait(s gpu.Stream, e gpu.Event) error {
	return check("hipStreamWaitEvent", C.celerity_hipStreamWaitEvent(C.hipStream_t(s), C.hipEvent_t(e), 0))
}

func (*driver) Reached(e gpu.Event) (bool, error) {
	result := C.celerity_hipEventQuery(C.hipEvent_t(e))
	if result == C.hipErrorNotReady {
		return false, nil
	}
	return result == C.hipSuccess, check("hipEventQuery", result)
}

func (*driver) Elapsed(from, to gpu.Event) (time.Duration, error) {
	i := C.elapsed(C.hipEvent_t(from), C.hipEvent_t(to))
	return time.Duration(float64(i.milliseconds) * float64(time.Millisecond)), check("hipEventElapsedTime", i.result)
}

func (d *driver) Load(image []byte) (gpu.Module, error) {
	var m C.hipModule_t
	kept := C.CBytes(image)
	if err := check("hipModuleLoadData", C.celerity_hipModuleLoadData(&m, kept)); err != nil {
		C.free(kept)
		return nil, err
	}
	d.images[gpu.Module(m)] = kept
	return gpu.Module(m), nil
}

func (d *driver) Unload(m gpu.Module) error {
	defer C.free(d.images[m])
	delete(d.images, m)
	return check("hipModuleUnload", C.celerity_hipModuleUnload(C.hipModule_t(m)))
}

func (*driver) Function(m gpu.Module, name string) (gpu.Function, error) {
	cname := C.CString(name)
	defer C.free(unsafe.Pointer(cname))
	var f C.hipFunction_t
	err := check("hipModuleGetFunction", C.celerity_hipModuleGetFunction(&f, C.hipModule_t(m), cname))
	return gpu.Function(f), err
}

func (*driver) Launch(s gpu.Stream, f gpu.Function, d *launch.Dispatch) error {
	return check("hipModuleLaunchKernel", C.launch(C.hipFunction_t(f), C.hipStream_t(s),
		C.uint(d.Grid[0]), C.uint(d.Grid[1]), C.uint(d.Grid[2]), C.uint(d.Block[0]), C.uint(d.Block[1]), C.uint(d.Block[2]),
		(*C.uchar)(unsafe.SliceData(d.Params)), C.size_t(len(d.Params))))
}
