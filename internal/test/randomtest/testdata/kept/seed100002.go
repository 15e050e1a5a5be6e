package kernels

import "github.com/celerity-go/celerity/buffer"

// The work that neighbours share is done before any test of an index, so it must leave out
// the row that may be far astray. Its weight is the same for a whole run of items.
//
//celerity:kernel
type seed100002 struct {
	Safe, Row, Wild int
	Past2Float32    buffer.Read2[float32]
	Set2Float32     buffer.Write2[float32]
	First           [3]int
}

func init() { add[seed100002](100002, [3]int{1, 1, 1}, false) }

func (k *seed100002) Run(i, j int) {
	row, weight := i+(i&1)*(i&2)*k.Wild<<24, float32(1)
	if j+1 == k.Row+9 {
		weight = 0.5
	}
	face := func(row, j int) float32 {
		a, b := k.Past2Float32.At(row, j), k.Past2Float32.At(row, j+1)
		return (float32(weight*a) + b) / (float32(a*a) + 1) / (float32(b*b) + 2)
	}
	k.Set2Float32.Set(i, j, face(i+1, j+1)-face(i+1, j)+face(row, j+1)-face(row, j))
}
