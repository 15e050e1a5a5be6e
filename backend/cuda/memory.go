//go:build cuda && cgo && linux

package cuda

/*
#include <cuda.h>

typedef struct {
	CUcontext context; // NULL on the host
	CUdeviceptr address;
	size_t pitch, height;
} side;

#define DESCRIBE(end, s) \
	.end##MemoryType = s.context ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST, \
	.end##Device = s.address, .end##Host = (void *)s.address, .end##Pitch = s.pitch, .end##Height = s.height
#define BOX DESCRIBE(dst, dst), DESCRIBE(src, src), .WidthInBytes = width, .Height = rows, .Depth = planes

// A single plane goes this way too, since cuMemcpy2DAsync may refuse pitches that
// cuMemAllocPitch did not choose.
static CUresult copy_box(CUstream s, side dst, side src, size_t width, size_t rows, size_t planes) {
	if (dst.context && src.context && dst.context != src.context) {
		CUDA_MEMCPY3D_PEER box = {BOX, .dstContext = dst.context, .srcContext = src.context};
		return cuMemcpy3DPeerAsync(&box, s);
	}
	CUDA_MEMCPY3D box = {BOX};
	return cuMemcpy3DAsync(&box, s);
}
*/
import "C"

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
)

func (*driver) Alloc(bytes int) (unsafe.Pointer, error) {
	p, err := cu.MemAlloc(int64(bytes))
	return as[unsafe.Pointer](p), explain("cuMemAlloc", err)
}

func (*driver) Free(p unsafe.Pointer) error {
	return explain("cuMemFree", cu.MemFree(cu.DevicePtr(p)))
}

func (*driver) AllocPinned(bytes int) (p unsafe.Pointer, err error) {
	err = check("cuMemHostAlloc", C.cuMemHostAlloc(&p, C.size_t(bytes), C.CU_MEMHOSTALLOC_PORTABLE|C.CU_MEMHOSTALLOC_DEVICEMAP))
	return p, err
}

func (*driver) FreePinned(p unsafe.Pointer) error {
	return explain("cuMemFreeHost", cu.MemFreeHost(p))
}

func (d *driver) Copy(s gpu.Stream, c *device.Copy, dst, src int) error {
	if c.Rows > 1 || c.Planes > 1 {
		return check("cuMemcpy3DAsync", C.copy_box(C.CUstream(s), d.side(&c.Dst, dst), d.side(&c.Src, src), C.size_t(c.Width), C.size_t(c.Rows), C.size_t(c.Planes)))
	}
	to, from := cu.DevicePtr(c.Dst.Data), cu.DevicePtr(c.Src.Data)
	if dst != src && dst != gpu.OnHost && src != gpu.OnHost {
		return explain("cuMemcpyPeerAsync", cu.MemcpyPeerAsync(to, d.contexts[dst], from, d.contexts[src], int64(c.Width), as[cu.Stream](s)))
	}
	return explain("cuMemcpyAsync", cu.MemcpyAsync(to, from, int64(c.Width), as[cu.Stream](s)))
}

func (d *driver) side(s *device.Side, ordinal int) C.side {
	side := C.side{address: C.CUdeviceptr(uintptr(s.Data)), pitch: C.size_t(s.RowPitch), height: C.size_t(s.PlanePitch / s.RowPitch)}
	if ordinal != gpu.OnHost {
		side.context = as[C.CUcontext](d.contexts[ordinal])
	}
	return side
}

func (*driver) Set8(s gpu.Stream, p unsafe.Pointer, value uint8, count int) error {
	return explain("cuMemsetD8Async", cu.MemsetD8Async(cu.DevicePtr(p), value, int64(count), as[cu.Stream](s)))
}

func (*driver) Set32(s gpu.Stream, p unsafe.Pointer, value uint32, count int) error {
	return explain("cuMemsetD32Async", cu.MemsetD32Async(cu.DevicePtr(p), uint(value), int64(count), as[cu.Stream](s)))
}
