//go:build unix

package main

import "testing"

func TestGenExplainsHowEachKernelIsCompiled(t *testing.T) {
	d := newDesk(t)
	d.dir = checkout()
	d.contains(d.celerity(true, "gen -check -explain ./examples/multigrid ./bench/deposit"),
		"kernel relax On a CPU items run one at a time, and its test of a remainder has become a stride of 2.",
		"Overwrite never does. New",
		"kernel residual On a CPU neighbouring items run together",
		"Every item sets its own element, so Write(OneToOne()) becomes Overwrite. R",
		"An index from data",
	)
}
