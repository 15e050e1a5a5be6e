//go:build cgo && linux

package modeltest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/gpu/streamtest"
	"github.com/celerity-go/celerity/rangemapper"
	"gonum.org/v1/gonum/dsp/fourier"
)

// lineTransform takes the Fourier transform of every line along an axis: with
// gonum on the host, and with CUDA C of its own on a GPU. There it leaves a copy
// in flight, so the runtime has to order later work after the stream.
type lineTransform struct {
	In        buffer.Read3[complex128]
	Work, Out buffer.Write3[complex128]
	Axis      int
}

func (t *lineTransform) RunHost(*celerity.Host) error {
	in, out := t.In.Memory(), t.Out.Memory()
	n, a, b := in.Box.Len(t.Axis), (t.Axis+1)%3, (t.Axis+2)%3
	fft, line := fourier.NewCmplxFFT(n), make([]complex128, n)
	for l := range in.Box.Len(a) * in.Box.Len(b) {
		at := func(m buffer.Memory, i int) *complex128 {
			return (*complex128)(unsafe.Add(m.Pointer, 16*(l/in.Box.Len(b)*m.Stride(a)+l%in.Box.Len(b)*m.Stride(b)+i*m.Stride(t.Axis))))
		}
		for i := range line {
			line[i] = *at(in, i)
		}
		for i, v := range fft.Coefficients(line, line) {
			*at(out, i) = v
		}
	}
	return nil
}

var deviceTransform = streamtest.Kernel{Source: `
struct complex { double re, im; };
struct params { const complex *in; complex *out; long long length[3], from[3], to[3]; complex roots[16]; };
extern "C" __global__ void entry(params p) {
	long long a = threadIdx.x / p.length[2], b = threadIdx.x % p.length[2];
	for (long long k = 0; k < p.length[0]; k++) {
		complex sum = {0, 0};
		for (long long i = 0; i < p.length[0]; i++) {
			complex x = p.in[i * p.from[0] + a * p.from[1] + b * p.from[2]], w = p.roots[i * k % p.length[0]];
			sum.re += x.re * w.re - x.im * w.im;
			sum.im += x.re * w.im + x.im * w.re;
		}
		p.out[k * p.to[0] + a * p.to[1] + b * p.to[2]] = sum;
	}
}`}

func (t *lineTransform) RunDevice(d *celerity.Device) error {
	in, work, out := t.In.Memory(), t.Work.Memory(), t.Out.Memory()
	p := struct {
		in, out          uintptr
		length, from, to [3]int
		roots            [16]complex128
	}{in: uintptr(in.Pointer), out: uintptr(work.Pointer)}
	for i := range 3 {
		axis := (t.Axis + i) % 3
		p.length[i], p.from[i], p.to[i] = in.Box.Len(axis), in.Stride(axis), work.Stride(axis)
	}
	for i := range p.length[0] {
		p.roots[i] = cmplx.Rect(1, -2*math.Pi*float64(i)/float64(p.length[0]))
	}
	if err := deviceTransform.Run(d.Backend(), d.Stream(), p.length[1]*p.length[2], unsafe.Slice((*byte)(unsafe.Pointer(&p)), unsafe.Sizeof(p))); err != nil {
		return err
	}
	return streamtest.Copy(d.Backend(), d.Stream(), out.Pointer, work.Pointer, 16*out.Box.Count())
}

// transform3D transforms pencils along each axis in turn. The transposes between
// them follow from the mappers.
func transform3D(q *celerity.Queue, field buffer.Buffer3[complex128]) buffer.Buffer3[complex128] {
	n := field.Bounds()
	work, next := buffer.New3[complex128](q, n.Len(0), n.Len(1), n.Len(2)), buffer.New3[complex128](q, n.Len(0), n.Len(1), n.Len(2))
	for axis := range 3 {
		var axes [3]rangemapper.Axis
		a, b := (axis+1)%3, (axis+2)%3
		axes[axis], axes[a], axes[b] = rangemapper.Whole(), rangemapper.Along(0), rangemapper.Along(1)
		pencils := rangemapper.Axes(axes[:]...)
		celerity.Library(q, grid.Size(n.Len(a), n.Len(b)),
			lineTransform{field.Read(pencils), work.Overwrite(pencils), next.Overwrite(pencils), axis}, celerity.Split2D(), celerity.Dense())
		field, next = next, field
	}
	return field
}

func TestLibraryTasksTakeADistributed3DFourierTransform(t *testing.T) {
	const n0, n1, n2 = 6, 5, 8
	r, data := rand.New(rand.NewPCG(5, 6)), make([]complex128, n0*n1*n2)
	for i := range data {
		data[i] = complex(r.Float64(), r.Float64())
	}
	want := make([]complex128, len(data))
	for k := range want {
		for i, x := range data {
			turns := float64(i/n2/n1*(k/n2/n1))/n0 + float64(i/n2%n1*(k/n2%n1))/n1 + float64(i%n2*(k%n2))/n2
			want[k] += x * cmplx.Rect(1, -2*math.Pi*turns)
		}
	}
	for _, split := range [][2]int{{1, 1}, {1, 4}, {2, 2}, {3, 3}} {
		err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
			got, err := celerity.Fence(q, transform3D(q, buffer.From3(q, data, n0, n1, n2))).Wait()
			for i, v := range got {
				if !(cmplx.Abs(v-want[i]) < 1e-10) {
					return fmt.Errorf("coefficient %d is %v, not %v", i, v, want[i])
				}
			}
			return err
		}, celerity.WithRanks(split[0]), celerity.WithDevices(split[1]))
		if err != nil {
			t.Errorf("%d ranks of %d devices: %v", split[0], split[1], err)
		}
	}
}

type failingLibrary struct{}

func (*failingLibrary) RunHost(*celerity.Host) error     { return errors.New("no plan") }
func (*failingLibrary) RunDevice(*celerity.Device) error { return errors.New("no plan") }

func TestALibraryTasksErrorEndsTheRun(t *testing.T) {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		celerity.Library(q, grid.Size(4), failingLibrary{})
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "library task failingLibrary at library_test.go:") || !strings.Contains(err.Error(), "no plan") {
		t.Error(err)
	}
}
