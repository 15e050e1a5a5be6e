package modeltest

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// The kernels of this file are right under one mapper, and wrong under a smaller one.

// A spelling is one way in which people write the index of another element.
type spelling int

const (
	guarded spelling = iota
	modulo
	masked
	minimum
	clampedByField
	wrappedByField
	reversed
	allPairs
	windowed
	searched
	narrowed
	throughFloat
	spellings
)

//celerity:kernel
type readOther struct {
	In    buffer.Read1[int]
	Out   buffer.Write1[int]
	How   spelling
	By, N int
}

func (k *readOther) Run(i int) {
	v := 0
	switch k.How {
	case guarded:
		if i+1 < k.N {
			v = k.In.At(i + 1)
		}
	case modulo:
		v = k.In.At((i + 1) % k.In.Len(0))
	case masked:
		v = k.In.At(i ^ 1)
	case minimum:
		v = k.In.At(min(i+1, k.In.Len(0)-1))
	case clampedByField:
		v = k.In.Clamped(i + k.By)
	case wrappedByField:
		v = k.In.Wrapped(i - k.By)
	case reversed:
		v = k.In.At(k.N - 1 - i)
	case allPairs:
		for j := range k.In.Len(0) {
			v += k.In.At(j)
		}
	case windowed:
		for j := max(i-k.By, 0); j <= i; j++ {
			v += k.In.At(j)
		}
	case searched:
		for v = i; v < k.N-1 && k.In.At(v)%8 != 0; {
			v++
		}
	case narrowed:
		v = k.In.At(int(uint8(i + 256 + k.By)))
	case throughFloat:
		v = k.In.At(int(0.5 * float64(i)))
	}
	k.Out.Set(i, v)
}

//celerity:kernel
type shiftByField struct {
	In  buffer.Read1[int]
	Out buffer.Write1[int]
	By  int
}

func (k *shiftByField) Run(i int) { k.Out.Set(i, k.In.At(i-k.By)) }

//celerity:kernel
type shiftByThree shiftByField

func (k *shiftByThree) Run(i int) { k.Out.Set(i, k.In.At(i-3)) }

//celerity:kernel
type gather[I int | int32 | uint8] struct {
	Index buffer.Read1[I]
	In    buffer.Read1[int]
	Out   buffer.Write1[int]
}

func (k *gather[I]) Run(i int) { k.Out.Set(i, k.In.At(int(k.Index.At(i)))) }

var _, _, _ = gather[int]{}, gather[int32]{}, gather[uint8]{}

//celerity:kernel
type scatter struct {
	Index buffer.Read1[int]
	Out   buffer.Write1[int]
}

func (k *scatter) Run(i int) { k.Out.Set(k.Index.At(i), i) }

//celerity:kernel
type countInBins struct {
	X      buffer.Read1[float64]
	Counts buffer.Sum1[int]
	Masses buffer.Sum1[float32]
}

func (k *countInBins) Run(i int) {
	k.Counts.Add(int(16*k.X.At(i)), 1)
	k.Masses.Add(int(16*k.X.At(i)), 1)
}

//celerity:kernel
type countRacily struct {
	Index  buffer.Read1[int]
	Counts buffer.ReadWrite1[int]
}

func (k *countRacily) Run(i int) { k.Counts.Set(k.Index.At(i), k.Counts.At(k.Index.At(i))+1) }

// followArrows reads the cell that each cell's arrow points to.
//
//celerity:kernel
type followArrows struct {
	Arrows buffer.Read3[[3]int16]
	In     buffer.Read3[[3]int16]
	Out    buffer.Write3[[3]int16]
}

func (k *followArrows) Run(x, y, z int) {
	a := k.Arrows.At(x, y, z)
	k.Out.Set(x, y, z, k.In.Wrapped(x+int(a[0]), y+int(a[1]), z+int(a[2])))
}

// gatherInGroups has groups of eight.
//
//celerity:kernel
type gatherInGroups struct {
	Index, In buffer.Read1[int]
	Out       buffer.Write1[int]
}

func (k *gatherInGroups) Run(first int) {
	for n := range kernel.Items1(8) {
		k.Out.Set(first+n, k.In.At(k.Index.At(first+n)))
	}
}

//celerity:kernel
type sumRowsRacily struct {
	In   buffer.Read2[int]
	Sums buffer.ReadWrite1[int]
	From int
}

func (k *sumRowsRacily) Run(i, j int) {
	if j >= k.From && j < k.From+2 {
		k.Sums.Set(i, k.Sums.At(i)+k.In.At(i, j))
	}
}

//celerity:kernel
type mirrorRacily struct{ Rows buffer.ReadWrite2[int] }

func (k *mirrorRacily) Run(i, j int) { k.Rows.Set(i, j, k.Rows.At(i, k.Rows.Len(1)-1-j)) }

// setInside leaves out the first and the last element.
//
//celerity:kernel
type setInside struct {
	Out   buffer.Write1[int]
	Value int
}

func (k *setInside) Run(i int) {
	if i > 0 && i < k.Out.Len(0)-1 {
		k.Out.Set(i, k.Value)
	}
}

// sumAhead adds up the next Count elements, unless its own says that it is too near the end.
//
//celerity:kernel
type sumAhead struct {
	In          buffer.Read1[int]
	Out         buffer.Write1[int]
	Last, Count int
}

func (k *sumAhead) Run(i int) {
	sum := 0
	if k.In.At(i) <= k.Last {
		for d := 1; d <= k.Count; d++ {
			sum += k.In.At(i + d)
		}
	}
	k.Out.Set(i, sum)
}
