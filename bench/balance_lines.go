package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
)

const balanceOff = "CELERITY_BALANCE=off"

func balanceLines() []line {
	mandel := func(label string, ranks int, env ...string) side {
		return side{label: label, ranks: ranks, program: program{path: "bench/uneven"}, args: "-size 384 -frames 150", env: env}
	}
	disturbed := func(s side) side { s.cores, s.disturbed = 2, true; return s }
	even := func(size, steps int) line {
		return line{name: fmt.Sprint("balance/even-", size), ranks: 2, targets: []target{noMoves, speed(0.98)}, sides: []side{
			wavesimInGo("off", size, steps, balanceOff), wavesimInGo("balanced", size, steps),
		}}
	}
	return []line{
		{name: "balance/mandel", targets: []target{speed(1.75)}, sides: []side{
			mandel("1 rank", 1), mandel("2 ranks", 2), mandel("2 ranks, off", 2, balanceOff),
		}},
		{name: "balance/shared-core", ranks: 2, targets: []target{speed(1.25)}, sides: []side{
			disturbed(wavesimInGo("off", 4096, 1000, balanceOff)), disturbed(wavesimInGo("balanced", 4096, 1000)),
		}},
		even(1024, 10_000),
		even(256, 50_000),
	}
}

// noMoves is met if the cuts of the second side never move.
func noMoves(r results) string {
	moves := 0
	for _, s := range r.samples[1] {
		moves += s.moves
	}
	return fmt.Sprintf("moves in %d runs: %d, target 0: %s", len(r.samples[1]), moves, outcome(moves == 0))
}

// onePerCore returns the rest of an mpirun command line that keeps each rank of a program on one of some processors.
func onePerCore(cores, program []string) (words []string) {
	for _, core := range cores {
		words = slices.Concat(words, []string{":", "-n", "1", "taskset", "-c", core}, program)
	}
	return words[1:]
}

// disturb keeps the last of n processors busy until stop is called.
func disturb(ctx context.Context, n int) (stop func(), err error) {
	cores, err := firstCores(n)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	// The loop also ends if the benchmark is killed.
	busy := exec.CommandContext(ctx, "taskset", "-c", cores[n-1], "sh", "-c", "while kill -0 $PPID; do :; done")
	if err := busy.Start(); err != nil {
		cancel()
		return nil, err
	}
	return func() {
		cancel()
		_ = busy.Wait() // it reports that it was killed
	}, nil
}
