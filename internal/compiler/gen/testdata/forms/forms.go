package forms

import "github.com/celerity-go/celerity/buffer"

//celerity:kernel
type writes struct {
	In                                         buffer.Read2[int]
	Always, BothArms, OneArm, Shifted, Swapped buffer.Write2[int]
	InLoop, AfterReturn                        buffer.Write2[int]
}

func (k *writes) Run(i, j int) {
	n := k.In.Clamped(2*i-1, j)
	k.Always.Set(i, j, 9/n)
	if n > 0 {
		k.BothArms.Set(i, j, k.In.Wrapped(n, i-j))
		k.OneArm.Set(i, j, 1)
	} else {
		k.BothArms.Set(i, j, 2)
	}
	k.Shifted.Set(i, j+1, 1)
	k.Swapped.Set(j, i, 1)
	for range n {
		k.InLoop.Set(i, j, 1)
	}
	if n == 7 {
		return
	}
	k.AfterReturn.Set(i, j, 1)
}
