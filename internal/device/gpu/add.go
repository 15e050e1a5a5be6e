package gpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// addSource adds in vectors of 16 bytes from the element head on, and one by one
// before and after them.
var addSource = `
typedef long long i64;
typedef unsigned long long u64;
typedef double f64;
#define DEVICE __device__ __forceinline__
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

` + reduce.WindowSource + `
struct Params { u64 dst, x, y, count, head, vectors; };

template <class T> struct alignas(16) Vector { T lane[16 / sizeof(T)]; };

template <class T> static __device__ void add(const Params &p) {
	constexpr int lanes = 16 / sizeof(T);
	T *dst = (T *)p.dst;
	const T *x = (const T *)p.x, *y = (const T *)p.y;
	const u64 thread = (u64)blockIdx.x * blockDim.x + threadIdx.x, threads = (u64)gridDim.x * blockDim.x;
	for (u64 i = thread; i < p.vectors; i += threads) {
		Vector<T> a = ((const Vector<T> *)(x + p.head))[i];
		const Vector<T> b = ((const Vector<T> *)(y + p.head))[i];
#pragma unroll
		for (int n = 0; n < lanes; n++) a.lane[n] += b.lane[n];
		((Vector<T> *)(dst + p.head))[i] = a;
	}
	const u64 inVectors = p.vectors * lanes;
	for (u64 i = thread; i < p.count - inVectors; i += threads) {
		const u64 at = i < p.head ? i : i + inVectors;
		dst[at] = x[at] + y[at];
	}
}

#define EACH_ELEMENT(i) for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < p.count; i += (u64)gridDim.x * blockDim.x)

static __device__ void merge_windows(const Params &p) {
	EACH_ELEMENT(i) ((Window *)p.dst)[i] = merged(((const Window *)p.x)[i], ((const Window *)p.y)[i]);
}

template <class T> static __device__ void round_windows(const Params &p) {
	EACH_ELEMENT(i) {
		Window sum = ((const Window *)p.x)[i];
		if (p.y) sum = merged(sum, window_of(((const T *)p.y)[i]));
		((T *)p.dst)[i] = rounded<T>(sum);
	}
}

#define ENTRY(name, function) extern "C" __global__ void __launch_bounds__(256) name(Params p) { function(p); }
ENTRY(add_int8, add<unsigned char>)
ENTRY(add_int16, add<unsigned short>)
ENTRY(add_int32, add<unsigned>)
ENTRY(add_int64, add<u64>)
ENTRY(add_float32, add<float>)
ENTRY(add_float64, add<double>)
ENTRY(add_windows, merge_windows)
ENTRY(round_float32, round_windows<float>)
ENTRY(round_float64, round_windows<double>)
`

const (
	vectorBytes = 16
	addBlock    = 256
	// addBlocks bounds the blocks of a launch, per multiprocessor. So many fill one several times over.
	addBlocks = 32
)

var addEntries = [...]string{
	reduce.Int8: "add_int8", reduce.Int16: "add_int16", reduce.Int32: "add_int32", reduce.Int64: "add_int64",
	reduce.Float32: "add_float32", reduce.Float64: "add_float64", reduce.Window32: "add_windows", reduce.Window64: "add_windows",
}

var roundEntries = [...]string{reduce.Window32: "round_float32", reduce.Window64: "round_float64"}

var addKernel = &launch.Kernel{Struct: launch.Struct{Name: "sum"}, Dims: 1, Code: addCode{}}

// expandAdd makes a sum a launch, so that it is compiled, cached and timed as kernels are.
func (b *backend) expandAdd(op *device.Op) (*step, error) {
	op.Launch = launch.Launch{Kernel: addKernel, Args: unsafe.Pointer(&op.Add)}
	return b.single(op, launching, b.owner(op.Add.Memory), kernels)
}

// addCode is the launch.Code of addKernel. It implements only the methods that this
// backend calls for a kernel that never faults.
type addCode struct{ launch.Code }

func (addCode) DeviceSource() string { return addSource }

func (addCode) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	a := (*device.Add)(l.Args)
	size := a.Number.Size()
	dst, x, y := uintptr(a.Dst), uintptr(a.X), uintptr(a.Y)
	head, vectors := 0, 0
	if !a.Number.IsWindow() && ((dst^x)|(dst^y))%vectorBytes == 0 {
		head = min(int(-dst%vectorBytes)/size, a.Count)
		vectors = (a.Count - head) * size / vectorBytes
	}
	threads := max(vectors, a.Count-vectors*vectorBytes/size)
	blocks := min((threads+addBlock-1)/addBlock, addBlocks*target.Multiprocessors)

	var params []byte
	if cap(plan.Dispatches) > 0 {
		params = plan.Dispatches[:1][0].Params[:0]
	}
	for _, word := range [...]uintptr{dst, x, y, uintptr(a.Count), uintptr(head), uintptr(vectors)} {
		params = binary.NativeEndian.AppendUint64(params, uint64(word))
	}
	entry := addEntries[a.Number]
	if a.Rounds {
		entry = roundEntries[a.Number]
	}
	*plan = launch.Plan{Dispatches: append(plan.Dispatches[:0],
		launch.Dispatch{Entry: entry, Grid: [3]int{blocks, 1, 1}, Block: [3]int{addBlock, 1, 1}, Params: params})}
}
