package modeltest

import "github.com/celerity-go/celerity/buffer"

// label is a value that tells which element it was meant for.
func label(i, j int) int { return 1000*i + j + 1 }

//celerity:kernel
type writeLabels struct{ Out buffer.Write2[int] }

func (k *writeLabels) Run(i, j int) { k.Out.Set(i, j, label(i, j)) }

//celerity:kernel
type negateSome struct {
	Out   buffer.Write2[int]
	Every int
}

func (k *negateSome) Run(i, j int) {
	if (i+j)%k.Every == 0 {
		k.Out.Set(i, j, -label(i, j))
	}
}

// blend weighs every neighbour differently, so that none can stand in for another.
//
//celerity:kernel
type blend struct {
	In     buffer.Read2[int]
	Out    buffer.Write2[int]
	Radius int
}

func (k *blend) Run(i, j int) {
	sum := 0
	for di := -k.Radius; di <= k.Radius; di++ {
		for dj := -k.Radius; dj <= k.Radius; dj++ {
			sum = 3*sum + k.In.Wrapped(i+di, j+dj)
		}
	}
	k.Out.Set(i, j, sum)
}

//celerity:kernel
type upwind struct {
	In  buffer.Read2[int]
	Out buffer.Write2[int]
}

func (k *upwind) Run(i, j int) { k.Out.Set(i, j, 3*k.In.Clamped(i-2, j)-k.In.Clamped(i, j+1)) }

// relax updates a cell in place from neighbours of the other colour.
//
//celerity:kernel
type relax struct {
	Around buffer.Read2[float32]
	Cell   buffer.Write2[float32]
}

func (k *relax) Run(i, j int) {
	k.Cell.Set(i, j, (k.Around.At(i-1, j)+k.Around.At(i+1, j)+k.Around.At(i, j-1)+k.Around.At(i, j+1))/4)
}

//celerity:kernel
type gatherTransposed struct {
	In  buffer.Read2[int]
	Out buffer.Write2[int]
}

func (k *gatherTransposed) Run(i, j int) { k.Out.Set(i, j, k.In.At(j, i)) }

//celerity:kernel
type scatterTransposed struct {
	In  buffer.Read2[int]
	Out buffer.Write2[int]
}

func (k *scatterTransposed) Run(i, j int) { k.Out.Set(j, i, k.In.At(i, j)) }

//celerity:kernel
type coarsen struct {
	Fine   buffer.Read2[int]
	Coarse buffer.Write2[int]
}

func (k *coarsen) Run(i, j int) {
	k.Coarse.Set(i, j, k.Fine.Clamped(2*i-1, 2*j)+2*k.Fine.At(2*i, 2*j)+5*k.Fine.Clamped(2*i+1, 2*j+1))
}

//celerity:kernel
type refine struct {
	Coarse buffer.Read2[int]
	Fine   buffer.ReadWrite2[int]
}

func (k *refine) Run(i, j int) { k.Fine.Set(i, j, k.Fine.At(i, j)+k.Coarse.At(i/2, j/2)) }

// scanPencils replaces each line along an axis by its running sums.
//
//celerity:kernel
type scanPencils struct {
	Field buffer.ReadWrite3[int]
	Axis  int
}

func (k *scanPencils) Run(a, b int) {
	switch k.Axis {
	case 0:
		for n := 1; n < k.Field.Len(0); n++ {
			k.Field.Set(n, a, b, k.Field.At(n, a, b)+k.Field.At(n-1, a, b))
		}
	case 1:
		for n := 1; n < k.Field.Len(1); n++ {
			k.Field.Set(a, n, b, k.Field.At(a, n, b)+k.Field.At(a, n-1, b))
		}
	default:
		for n := 1; n < k.Field.Len(2); n++ {
			k.Field.Set(a, b, n, k.Field.At(a, b, n)+k.Field.At(a, b, n-1))
		}
	}
}

// appendRow writes row T from two rows of the history before it.
//
//celerity:kernel
type appendRow struct {
	Past buffer.Read2[int]
	Now  buffer.Write2[int]
	T    int
}

func (k *appendRow) Run(j int) {
	v := j
	if k.T > 0 {
		v = k.Past.At(k.T-1, k.Past.Len(1)-1-j) + 3*k.Past.At(k.T/2, j)
	}
	k.Now.Set(k.T, j, v)
}

//celerity:kernel
type addEnds struct {
	In  buffer.Read2[int]
	Out buffer.Write1[int]
}

func (k *addEnds) Run(j int) { k.Out.Set(j, k.In.At(0, j)+2*k.In.At(k.In.Len(0)-1, j)) }
