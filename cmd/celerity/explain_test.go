//go:build unix

package main

import "testing"

func TestGenExplainsHowEachKernelIsCompiled(t *testing.T) {
	d := newDesk(t)
	d.dir = checkout()
	d.contains(d.celerity(true, "gen -check -explain ./examples/multigrid ./bench/deposit"),
		"kernel relax On a CPU items run one at a time, and its test of a remainder has become a stride of 2.",
		"New is not set by every item at its own index",
		"kernel residual On a CPU neighbouring items run together",
		"R is set by every item at its own index, so Write(OneToOne()) becomes Overwrite.",
		"has an index from data",
	)
}
