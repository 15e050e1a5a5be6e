// Package roomy has kernels whose local arrays, with a copy for each lane of a
// vector, would overflow a small stack. They are apart from package subset
// because a GPU would reserve much memory for each of its threads.
package roomy

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

type series struct{ A, B, C, D [512]int }

func (s series) turned(seed int) series {
	for i := range s.A {
		s.A[i], s.B[i], s.C[i], s.D[i] = s.B[i]+seed, s.C[i]^i, s.D[i]+s.A[i], 3*s.A[i]+seed*i
	}
	return s
}

func mix(seed int) int {
	s := series{}.turned(seed).turned(seed >> 12).turned(seed >> 24)
	at := seed & 511
	return s.A[at] + s.B[at] + s.C[at] + s.D[at]
}

// Items works on long arrays in each item.
//
//celerity:kernel
type Items struct {
	In  buffer.Read1[int]
	Out buffer.Write1[int]
}

// Run computes one item.
func (k *Items) Run(i int) { k.Out.Set(i, mix(k.In.At(i))) }

// Groups does so in each item of a work group.
//
//celerity:kernel
type Groups struct {
	In  buffer.Read1[int]
	Out buffer.Write1[[3]int]
}

// Run computes one group.
func (k *Groups) Run(i int) {
	var results [3]int
	for x := range kernel.Items1(len(results)) {
		results[x] = mix(k.In.At(i) + x)
	}
	k.Out.Set(i, results)
}
