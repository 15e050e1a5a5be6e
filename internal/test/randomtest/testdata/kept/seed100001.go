package kernels

import "github.com/celerity-go/celerity/buffer"

type cell100001 struct{ f0, f1 uint8 }

// The vectoriser of clang would load both fields of Same before the store that changes them.
//
//celerity:kernel
type seed100001 struct {
	Safe, Row int
	Out1Cell  buffer.ReadWrite1[cell100001]
	Same1Cell buffer.Read1[cell100001]
	Set1Uint8 buffer.Write1[uint8]
	First     [3]int
}

func init() { add[seed100001](100001, [3]int{1, 1, 1}, false) }

func (k *seed100001) Run(j int) {
	first := k.Same1Cell.At(j).f0
	k.Out1Cell.Set(j, cell100001{first + 1, first + 2})
	k.Set1Uint8.Set(j, k.Same1Cell.At(j).f1)
}
