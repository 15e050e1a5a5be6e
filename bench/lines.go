package main

import "fmt"

// A line compares programs that do the same work. To add one, append to lines.
type line struct {
	name  string
	ranks int
	// sides are run in turn. The first is the reference, and the second has the target.
	sides []side
	// target is the least speed of the second side, as a multiple of the first's.
	target float64
	// maxBytes, if set, is the target for the resident memory of a rank of the second side.
	maxBytes int64
}

// A side is a run of a program that prints one line of JSON with "seconds".
type side struct {
	label   string
	program program
	args    string
	env     []string
}

const (
	strict = "-ffp-contract=off"
	// wavesimMemory is 1.2 times a rank's share of two fields of 8192² float32 on two ranks, and 50 MB.
	wavesimMemory = 8192*8192*4*12/10 + 50e6
)

func lines() []line {
	var all []line
	for ranks := 1; ranks <= 2; ranks++ {
		all = append(all,
			wavesim(fmt.Sprintf("wavesim/%d", ranks), ranks, 4096, 100, 0.9),
			nbody(fmt.Sprintf("nbody/%d", ranks), ranks, strict, ""),
			nbody(fmt.Sprintf("nbody-fastmath/%d", ranks), ranks, "-ffast-math", "-fastmath"),
		)
	}
	memory := wavesim("memory", 2, 8192, 20, 0)
	memory.maxBytes = wavesimMemory
	return append(all, memory,
		wavesim("short-steps/512", 2, 512, 20_000, 0.9),
		wavesim("short-steps/256", 2, 256, 50_000, 0.75),
		wavesim("short-steps/64", 1, 64, 300_000, 0.5),
		sum("sum/float32", "-DREAL=float", ""),
		sum("sum/float64", "-DREAL=double", "-double"),
		lookahead("lookahead/short", "-patches 200"),
		lookahead("lookahead/long", "-patches 200 -dt 0.0002"),
	)
}

func wavesim(name string, ranks, size, steps int, target float64) line {
	return line{name: name, ranks: ranks, target: target, sides: []side{
		{label: "C", program: program{"bench/baselines/wavesim.c", strict}, args: fmt.Sprint(size, steps)},
		{label: "Celerity", program: program{"examples/wavesim", ""}, args: fmt.Sprintf("-json -size %d -steps %d", size, steps)},
	}}
}

func nbody(name string, ranks int, cflags, flags string) line {
	return line{name: name, ranks: ranks, target: 0.9, sides: []side{
		{label: "C", program: program{"bench/baselines/nbody.c", cflags}, args: "16384 20"},
		{label: "Celerity", program: program{"examples/nbody", ""}, args: "-json -bodies 16384 -softening 0.01 -integrator euler -steps 20 " + flags},
	}}
}

func sum(name, cflags, flags string) line {
	return line{name: name, ranks: 1, target: 0.5, sides: []side{
		{label: "C, rounding", program: program{"bench/baselines/sum.c", cflags}, args: "100000000 20"},
		{label: "Celerity, exact", program: program{"bench/sum", ""}, args: "-size 100000000 -steps 20 " + flags},
	}}
}

func lookahead(name, flags string) line {
	rsim := func(label, tags, lookahead string) side {
		return side{label, program{"examples/rsim", tags}, "-json " + flags, []string{"CELERITY_DEVICES=2", "CELERITY_LOOKAHEAD=" + lookahead}}
	}
	return line{name: name, ranks: 2, target: 1 / 1.05, sides: []side{
		rsim("allocated by hand", "preallocate", "none"),
		rsim("lookahead", "", "auto"),
		rsim("no lookahead", "", "none"),
	}}
}
