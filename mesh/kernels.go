package mesh

//go:generate go tool celerity gen

import (
	"math"
	"reflect"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// These kernels are generic, so `celerity gen` compiles them into the package that uses them. It
// knows the first two by name, and compiles only the one that For will choose.

type runs[K any] interface {
	*K
	Run(Element)
}

// oneByOne runs a user's kernel with an item for each element.
//
//celerity:kernel
type oneByOne[K any, P runs[K]] struct {
	Kernel  K
	Numbers buffer.Read1[int32]
}

func (k *oneByOne[K, P]) Run(at int) {
	P(&k.Kernel).Run(Element{at, at &^ (slab - 1), k.Numbers.At(at)})
}

// Wrapped implements launch.Wrapper.
func (*oneByOne[K, P]) Wrapped() reflect.Type { return reflect.TypeFor[K]() }

// inBlocks runs a user's kernel with an item for each block, whose elements take turns. So
// they can add to the same target.
//
//celerity:kernel
type inBlocks[K any, P runs[K]] struct {
	Kernel          K
	Numbers, Blocks buffer.Read1[int32]
	Singly          bool // each element is a block
}

func (k *inBlocks[K, P]) Run(block int) {
	base, lo, hi := block&^(slab-1), block, block+1
	if !k.Singly {
		lo, hi = base+int(k.Blocks.At(block)), base+int(k.Blocks.At(block+1))
	}
	for at := lo; at < hi; at++ {
		P(&k.Kernel).Run(Element{at, base, k.Numbers.At(at)})
	}
}

// Wrapped implements launch.Wrapper.
func (*inBlocks[K, P]) Wrapped() reflect.Type { return reflect.TypeFor[K]() }

// pick packs an outbox, or sorts an inbox.
//
//celerity:kernel
type pick[T any] struct {
	To      buffer.Write1[T]
	From    buffer.Read1[T]
	Indices buffer.Read1[int32]
	Mask    int // leaves of an item's index what the Indices count from
}

func (k *pick[T]) Run(i int) { k.To.Set(i, k.From.At(i&k.Mask+int(k.Indices.At(i)))) }

//celerity:kernel
type clearSums[T buffer.Number] struct {
	Values buffer.Write1[T]
	Zero   T
}

func (k *clearSums[T]) Run(i int) { k.Values.Set(i, k.Zero) }

// collectSums adds the slots of each shared target to it.
//
//celerity:kernel
type collectSums[T buffer.Number] struct {
	Values          buffer.ReadWrite1[T]
	Targets, Starts buffer.Read1[int32]
}

func (k *collectSums[T]) Run(i int) {
	collect(&k.Values, i&^(slab-1), k.Targets.At(i), k.Starts.At(i), k.Starts.At(i+1))
}

// An adder submits what comes before and after a kernel that adds to a field.
type adder interface {
	begin(f *field, s *sums, keepsOld bool)
	end(f *field, s *sums)
}

func (*Scatter[T]) begin(f *field, s *sums, keepsOld bool) {
	f.set.q.Helper()
	// Adding −0 changes nothing, not even a −0. Where sums start from +0, none is ever −0.
	w, zero := s.all, T(0)
	if keepsOld {
		w, zero = s.slots, T(math.Copysign(0, -1))
	}
	if !w.box.Empty() {
		celerity.For1(f.set.q, w.box, clearSums[T]{f.values.(buffer.Buffer1[T]).Overwrite(w.own()), zero})
	}
}

func (*Scatter[T]) end(f *field, s *sums) {
	f.set.q.Helper()
	if w := s.collecting; !w.box.Empty() {
		celerity.For1(f.set.q, w.box, collectSums[T]{
			Values:  f.values.(buffer.Buffer1[T]).ReadWrite(w.touching(s.reach)),
			Targets: s.targets.Read(w.own()), Starts: s.starts.Read(w.touching(s.startEnds)),
		})
	}
}

func (*ListScatter[T]) begin(f *field, s *sums, keepsOld bool) {
	f.set.q.Helper()
	(*Scatter[T]).begin(nil, f, s, keepsOld)
}

func (*ListScatter[T]) end(f *field, s *sums) {
	f.set.q.Helper()
	(*Scatter[T]).end(nil, f, s)
}
