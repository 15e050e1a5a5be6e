package subset

import "github.com/celerity-go/celerity/buffer"

// ByHand wraps and clamps indices by itself, so that most vectors, but not all,
// touch neighbouring elements. Period may be anything but 0.
//
//celerity:kernel
type ByHand struct {
	Wide   buffer.Read2[int]
	Bytes  buffer.Read2[uint8]
	Out    buffer.Write2[int]
	Period int
}

func (k *ByHand) Run(i, j int) {
	n := k.Wide.Len(1)
	left := j - 1
	if left < 0 {
		left += n
	}
	sum := k.Wide.At(i, left) + 3*k.Wide.At(i, ((j-1)%n+n)%n) + 5*int(k.Bytes.At(i, min(j+1, n-1)))
	if j%3 != 0 {
		sum += k.Wide.At(i, (j+1)%n)
	}
	k.Out.Set(i, j, sum+7*((j-20)%k.Period)+11*int(uint(j-20)%uint(k.Period)))
}

// Levels reads at half and at twice the pace of its items.
//
//celerity:kernel
type Levels struct {
	Narrow buffer.Read2[int32]
	Wide   buffer.Read2[int]
	Out    buffer.Write2[int]
}

func (k *Levels) Run(i, j int) {
	n := k.Wide.Len(1)
	sum := k.Wide.At(i, j/2) + 3*int(k.Narrow.At(i, (j+1)/2)) + 5*k.Wide.At(i, (j+9)%n/3) + 7*k.Wide.At(i, (n-1-j)/2)
	k.Out.Set(i, j, sum+11*k.Wide.Wrapped(i, 2*j)+13*int(k.Narrow.Wrapped(i, 2*j)))
}
