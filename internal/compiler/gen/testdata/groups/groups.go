package groups

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

//celerity:kernel
type scalar struct{ Out buffer.Write1[int] }

func (k *scalar) Run(i int) {
	var sum int
	for x := range kernel.Items1(4) {
		sum /*want use kernel.AtomicAdd*/ += x
	}
	k.Out.Set(i, sum)
}

//celerity:kernel
type nested struct{ Out buffer.Write1[int] }

func (k *nested) Run(i int) {
	for range kernel.Items1(4) {
		/*want use kernel.Items2*/ for x := range kernel.Items1(4) {
			k.Out.Set(i, x)
		}
	}
}

//celerity:kernel
type breaks struct{ Out buffer.Write1[int] }

func (k *breaks) Run(i int) {
	for range kernel.Items1(4) {
		/*want use continue*/ break
	}
}

//celerity:kernel
type continuesOutside struct{ Out buffer.Write1[int] }

func (k *continuesOutside) Run(i int) {
outer:
	for range i {
		for range kernel.Items1(4) {
			/*want use continue*/ continue outer
		}
	}
}

//celerity:kernel
type returns struct{ Out buffer.Write1[int] }

func (k *returns) Run(i int) {
	for range kernel.Items1(4) {
		/*want use continue*/ return
	}
}

//celerity:kernel
type variableSize struct{ Out buffer.Write1[int] }

func (k *variableSize) Run(i int) {
	for range /*want must be a constant*/ kernel.Items1(i) {
	}
}

//celerity:kernel
type tooMany struct{ Out buffer.Write1[int] }

func (k *tooMany) Run(i int) {
	for range /*want 1 to 1024 items*/ kernel.Items2(32, 33) {
	}
}

//celerity:kernel
type twoShapes struct{ Out buffer.Write1[int] }

func (k *twoShapes) Run(i int) {
	for range kernel.Items1(4) {
	}
	for range /*want one shape*/ kernel.Items1(8) {
	}
}

//celerity:kernel
type tooMuchMemory struct{ Out buffer.Write1[int] }

func (k *tooMuchMemory) Run(i int) {
	var /*want KiB of local memory*/ local [6000]int
	for x := range kernel.Items1(4) {
		local[x] = i
	}
	k.Out.Set(i, local[i])
}
