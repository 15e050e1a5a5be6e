//go:build hip && cgo && linux

package hip

/*
#include "runtime.h"

static hipError_t copy_box(hipStream_t s, hipPitchedPtr dst, hipPitchedPtr src, hipExtent extent, hipMemcpyKind kind) {
	hipMemcpy3DParms box = {.dstPtr = dst, .srcPtr = src, .extent = extent, .kind = kind};
	return celerity_hipMemcpy3DAsync(&box, s);
}
*/
import "C"

import (
	"math"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
)

func (*driver) Alloc(bytes int) (p unsafe.Pointer, err error) {
	err = check("hipMalloc", C.celerity_hipMalloc(&p, C.size_t(bytes)))
	return p, err
}

func (*driver) Free(p unsafe.Pointer) error { return check("hipFree", C.celerity_hipFree(p)) }

// AllocPinned asks for coherent memory, which kernels' atomics need.
func (*driver) AllocPinned(bytes int) (p unsafe.Pointer, err error) {
	err = check("hipHostMalloc", C.celerity_hipHostMalloc(&p, C.size_t(bytes), C.hipHostMallocPortable|C.hipHostMallocMapped|C.hipHostMallocCoherent))
	return p, err
}

func (*driver) FreePinned(p unsafe.Pointer) error {
	return check("hipHostFree", C.celerity_hipHostFree(p))
}

// Copy needs no call of its own between peers: HIP tells the GPUs by the addresses.
func (*driver) Copy(s gpu.Stream, c *device.Copy, dst, src int) error {
	var kind C.hipMemcpyKind = C.hipMemcpyDeviceToDevice
	if dst == gpu.OnHost {
		kind = C.hipMemcpyDeviceToHost
	} else if src == gpu.OnHost {
		kind = C.hipMemcpyHostToDevice
	}
	if c.Rows == 1 && c.Planes == 1 {
		return check("hipMemcpyAsync", C.celerity_hipMemcpyAsync(c.Dst.Data, c.Src.Data, C.size_t(c.Width), kind, C.hipStream_t(s)))
	}
	// ROCm 5 describes a 3D copy in 32-bit fields.
	if c.Planes > 1 && max(c.Dst.PlanePitch, c.Src.PlanePitch) <= math.MaxUint32 {
		extent := C.hipExtent{width: C.size_t(c.Width), height: C.size_t(c.Rows), depth: C.size_t(c.Planes)}
		return check("hipMemcpy3DAsync", C.copy_box(C.hipStream_t(s), pitched(&c.Dst), pitched(&c.Src), extent, kind))
	}
	for p := range c.Planes {
		result := C.celerity_hipMemcpy2DAsync(
			unsafe.Add(c.Dst.Data, p*c.Dst.PlanePitch), C.size_t(c.Dst.RowPitch),
			unsafe.Add(c.Src.Data, p*c.Src.PlanePitch), C.size_t(c.Src.RowPitch),
			C.size_t(c.Width), C.size_t(c.Rows), kind, C.hipStream_t(s))
		if err := check("hipMemcpy2DAsync", result); err != nil {
			return err
		}
	}
	return nil
}

func pitched(s *device.Side) C.hipPitchedPtr {
	return C.hipPitchedPtr{ptr: s.Data, pitch: C.size_t(s.RowPitch), xsize: C.size_t(s.RowPitch), ysize: C.size_t(s.PlanePitch / s.RowPitch)}
}

func (*driver) Set8(s gpu.Stream, p unsafe.Pointer, value uint8, count int) error {
	return check("hipMemsetD8Async", C.celerity_hipMemsetD8Async(p, C.uchar(value), C.size_t(count), C.hipStream_t(s)))
}

func (*driver) Set32(s gpu.Stream, p unsafe.Pointer, value uint32, count int) error {
	return check("hipMemsetD32Async", C.celerity_hipMemsetD32Async(p, C.int(value), C.size_t(count), C.hipStream_t(s)))
}
