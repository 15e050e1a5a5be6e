package kernels

import "github.com/celerity-go/celerity/buffer"

// An accessor that is picked from an array is one of that array's. If it might be any field of its
// type, Same would seem to read the elements of other items, and a submit would refuse the kernel.
//
//celerity:kernel
type seed100003 struct {
	Safe, Row int
	Many2Int  [3]buffer.Read2[int]
	Out2Int   buffer.ReadWrite2[int]
	Same2Int  buffer.Read2[int]
	Set2Int   buffer.Write2[int]
	First     [3]int
}

func init() { add[seed100003](100003, [3]int{1, 1, 1}, false) }

func (k *seed100003) Run(i, j int) {
	picked := uint(k.Many2Int[0].At(i, j)) % 3
	k.Out2Int.Set(i, j, k.Many2Int[picked].Wrapped(i-2, j-1))
	k.Set2Int.Set(i, j, k.Same2Int.At(i, j))
}
