package modeltest

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// velocities are those of a D3Q19 lattice.
var velocities = [19][3]int{
	{0, 0, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1},
	{1, 1, 0}, {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 0, 1}, {-1, 0, -1},
	{1, 0, -1}, {-1, 0, 1}, {0, 1, 1}, {0, -1, -1}, {0, 1, -1}, {0, -1, 1},
}

// streamAndMix pulls each population from upstream, and moves it halfway to a
// sixteenth of their sum.
//
//celerity:kernel
type streamAndMix struct {
	In  [19]buffer.Read3[float32]
	Out [19]buffer.Write3[float32]
}

func (s *streamAndMix) Run(i, j, k int) {
	var f [19]float32
	var sum float32
	for p := range 19 {
		c := velocities[p]
		f[p] = s.In[p].Wrapped(i-c[0], j-c[1], k-c[2])
		sum += f[p]
	}
	for p := range 19 {
		s.Out[p].Set(i, j, k, (f[p]+sum/16)/2)
	}
}

// mobius multiplies and divides, which Go rounds in ways that C does not.
func mobius(z complex128) complex128 { return (z*z + complex(0.3, -0.7)) / (z - 1i) }

func mobius64(z complex64) complex64 { return (z*z + complex(0.3, -0.7)) / (z - 1i) }

//celerity:kernel
type mapComplex struct {
	Wide   buffer.ReadWrite1[complex128]
	Narrow buffer.ReadWrite1[complex64]
}

func (k *mapComplex) Run(i int) {
	k.Wide.Set(i, mobius(k.Wide.At(i)))
	k.Narrow.Set(i, mobius64(k.Narrow.At(i)))
}

type draws struct {
	Bits    uint64
	Uniform float32
	Normal  float64
}

//celerity:kernel
type drawRandom struct {
	Out  buffer.Write1[draws]
	Seed uint64
}

func (k *drawRandom) Run(i int) {
	k.Out.Set(i, draws{kernel.RandomBits(k.Seed, i, 0), kernel.Uniform[float32](k.Seed, i, 1), kernel.Normal[float64](k.Seed, i, 2)})
}

//celerity:kernel
type sparseProduct struct {
	Starts  buffer.Read1[int32]
	Columns buffer.Read1[int32]
	X       buffer.Read1[int]
	Y       buffer.Write1[int]
}

func (k *sparseProduct) Run(i int) {
	sum := 0
	for n := int(k.Starts.At(i)); n < int(k.Starts.At(i+1)); n++ {
		sum += (n + 1) * k.X.At(int(k.Columns.At(n)))
	}
	k.Y.Set(i, sum)
}
