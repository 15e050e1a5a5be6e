package modeltest

import "github.com/celerity-go/celerity/buffer"

// The kernels of this file read and write one buffer, and are right.

type inPlace struct {
	In   buffer.Read2[int]
	Out  buffer.Write2[int]
	Turn int
}

//celerity:kernel
type sweepColour struct{ inPlace }

func (k *sweepColour) Run(i, j int) {
	if (i+j)%2 == k.Turn%2 {
		k.Out.Set(i, j, (k.In.At(i-1, j)+k.In.At(i+1, j)+k.In.At(i, j-1)+k.In.At(i, j+1))/4)
	}
}

//celerity:kernel
type advanceFront struct{ inPlace }

func (k *advanceFront) Run(i, j int) {
	if i+j == k.Turn {
		k.Out.Set(i, j, (k.In.At(i-1, j)+2*k.In.At(i, j-1)+k.In.At(i-1, j-1))%1009)
	}
}

// shortenPaths is a step of Floyd and Warshall.
//
//celerity:kernel
type shortenPaths struct{ inPlace }

func (k *shortenPaths) Run(i, j int) {
	k.Out.Set(i, j, min(k.In.At(i, j), k.In.At(i, k.Turn)+k.In.At(k.Turn, j)))
}

//celerity:kernel
type eliminate struct{ inPlace }

func (k *eliminate) Run(i, j int) {
	if i > k.Turn && j > k.Turn {
		k.Out.Set(i, j, (k.In.At(i, j)-k.In.At(i, k.Turn)*k.In.At(k.Turn, j))%1009)
	}
}

// relaxEdges is a step of Bellman and Ford. It reads again what it has written.
//
//celerity:kernel
type relaxEdges struct {
	Lengths buffer.Read2[int]
	In      buffer.Read1[int]
	Out     buffer.Write1[int]
}

func (k *relaxEdges) Run(to int) {
	for from := range k.In.Len(0) {
		if d := k.In.At(from) + k.Lengths.At(to, from); d < k.In.At(to) {
			k.Out.Set(to, d)
		}
	}
}

// shortenRows is a step of Floyd and Warshall in which items share their rows.
//
//celerity:kernel
type shortenRows struct {
	Pivots buffer.Read2[int]
	Rows   buffer.ReadWrite2[int]
	Turn   int
}

func (k *shortenRows) Run(i, j int) {
	if d := k.Rows.At(i, k.Turn) + k.Pivots.At(k.Turn, j); d < k.Rows.At(i, j) {
		k.Rows.Set(i, j, d)
	}
}

// orderPairs is a step of a bitonic sort.
//
//celerity:kernel
type orderPairs struct {
	Keys         buffer.ReadWrite1[int]
	Apart, Block int
}

func (k *orderPairs) Run(i int) {
	if other := i ^ k.Apart; other > i {
		if a, b := k.Keys.At(i), k.Keys.At(other); (a > b) == (i&k.Block == 0) {
			k.Keys.Set(i, b)
			k.Keys.Set(other, a)
		}
	}
}
