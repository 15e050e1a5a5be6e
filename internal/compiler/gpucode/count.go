package gpucode

import "github.com/celerity-go/celerity/internal/compiler/ir"

// withCounters gives a counter to each loop such as `for at := starts.At(i); at < starts.At(i+1); at++`
// that only reads. It can then count in 32 bits, and be unrolled or run in batches.
func withCounters(k *ir.Kernel) *ir.Kernel {
	if hasGroups(k) {
		return k
	}
	r, found := new(ir.Rewriter), false
	r.CopyLoop = func(loop *ir.Loop) bool {
		return !loop.Body.Contains(ir.IsStore) && r.CountTurns(loop, func(_, _, _ *ir.Value) { found = true })
	}
	body := r.Rewrite(k.Body)
	if !found {
		return k
	}
	counted := *k
	counted.Body = ir.Optimise(body)
	return &counted
}
