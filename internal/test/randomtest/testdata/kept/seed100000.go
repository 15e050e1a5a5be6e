package kernels

import "github.com/celerity-go/celerity/buffer"

// If the items took this loop in blocks, each vector would store its own sum over that of the last.
//
//celerity:kernel
type seed100000 struct {
	Safe, Row   int
	Far2Int32   buffer.Read2[int32]
	Total0Int32 buffer.Sum[int32]
	First       [3]int
}

func init() { add[seed100000](100000, [3]int{1, 1, 1}, false) }

func (k *seed100000) Run(j int) {
	k.Total0Int32.Add(1)
	var sum int32
	for row := range k.Row + 2 {
		sum += k.Far2Int32.Wrapped(row, j)
	}
	k.Total0Int32.Add(sum)
}
