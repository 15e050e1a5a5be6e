package main

import "fmt"

// A line compares runs with each other. To add one, append to lines.
type line struct {
	name  string
	ranks int
	// sides are run in turn. The first is the reference for the column of speeds.
	sides   []side
	targets []target
	// haloBits, if set, is what a step sends. The slow link is as fast as makes
	// that take 95% as long as a step of the first side does.
	haloBits float64
}

// A side is a run of a program that prints one line of JSON with "ranks" and "seconds".
type side struct {
	label   string
	program program
	args    string
	env     []string

	ranks  int  // if not the line's
	dry    bool // the ranks are those of a dry run
	cores  int  // if set, all ranks share this many
	link   link // if set, the ranks talk through it
	traced bool
	// disturbed gives each rank one of the cores, and has a busy process share the last.
	disturbed bool
}

const (
	strict = "-ffp-contract=off"
	// wavesimMemory is 1.2 times a rank's share of two fields of 8192² float32 on two ranks, and 50 MB.
	wavesimMemory = 8192*8192*4*12/10 + 50e6
	// runtimeMemory is what a rank takes for a program with no data, MPI included.
	runtimeMemory = 30e6
)

func lines() []line {
	var all []line
	for ranks := 1; ranks <= 2; ranks++ {
		all = append(all,
			wavesim(fmt.Sprintf("wavesim/%d", ranks), ranks, 4096, 300, speed(1.4)),
			nbody(fmt.Sprintf("nbody/%d", ranks), ranks, strict, ""),
			nbody(fmt.Sprintf("nbody-fastmath/%d", ranks), ranks, "-ffast-math", "-fastmath"),
		)
	}
	all = append(all,
		wavesim("memory", 2, 8192, 20, resident(wavesimMemory)),
		sum("sum/float32", "-DREAL=float", ""),
		sum("sum/float64", "-DREAL=double", "-double"),
		feedback(),
		deposit("deposit/scattered", 1, 128, 5, "", ""),
		deposit("deposit/sorted", 1, 128, 20, "-DSORTED=1", "-sorted"),
		deposit("deposit/small", 1, 32, 500, "", ""),
		deposit("deposit/2", 2, 128, 5, "", ""),
		cg(256, 500),
		cg(1024, 50),
		multigrid(64, 10_000, 0.7),
		multigrid(256, 1000, 0.9),
		multigrid(2048, 20, 1),
		lookahead("lookahead/short", "-patches 200"),
		lookahead("lookahead/long", "-patches 200 -dt 0.0002"),
		wavesim("short-steps/512", 2, 512, 20_000, speed(0.9)),
		wavesim("short-steps/256", 2, 256, 50_000, speed(0.75)),
		wavesim("short-steps/64", 1, 64, 300_000, speed(0.5)),
		slowLink(),
		crowded(),
		metg(),
		taskCost(),
		checks("checks/4096", 4096, 200),
		checks("checks/512", 512, 20_000),
		tracing(1),
		tracing(2),
		dryRun("dry-run/replayed", "on", 400_000),
		dryRun("dry-run/afresh", "off", 10_000),
		replay(),
	)
	for _, pattern := range []string{"chain", "independent", "buffers", "temporaries", "history", "shrinking", "reductions"} {
		all = append(all, linear(pattern))
	}
	all = append(all, tileLines()...)
	all = append(all, balanceLines()...)
	all = append(all, frameLines()...)
	all = append(all, fourierLines()...)
	all = append(all, particleLines()...)
	all = append(all, meshLines()...)
	return append(append(all, collectiveLines()...), partitioning()...)
}

func wavesimInC(label string, size, steps int) side {
	return side{label: label, program: program{path: "bench/baselines/wavesim.c", flags: strict}, args: fmt.Sprint(size, steps)}
}

func wavesimInGo(label string, size, steps int, env ...string) side {
	return side{label: label, program: program{path: "examples/wavesim"}, args: fmt.Sprintf("-json -size %d -steps %d", size, steps), env: env}
}

func wavesim(name string, ranks, size, steps int, t target) line {
	return line{name: name, ranks: ranks, targets: []target{t}, sides: []side{wavesimInC("C", size, steps), wavesimInGo("Celerity", size, steps)}}
}

func nbody(name string, ranks int, cflags, flags string) line {
	return line{name: name, ranks: ranks, targets: []target{speed(0.9)}, sides: []side{
		{label: "C", program: program{path: "bench/baselines/nbody.c", flags: cflags}, args: "16384 20"},
		{label: "Celerity", program: program{path: "examples/nbody"}, args: "-json -bodies 16384 -softening 0.01 -integrator euler -steps 20 " + flags},
	}}
}

func sum(name, cflags, flags string) line {
	return line{name: name, ranks: 1, targets: []target{speed(0.5)}, sides: []side{
		{label: "C, rounding", program: program{path: "bench/baselines/sum.c", flags: cflags}, args: "100000000 20"},
		{label: "Celerity, exact", program: program{path: "bench/sum"}, args: "-size 100000000 -steps 20 " + flags},
	}}
}

func feedback() line {
	return line{name: "sum/feedback", ranks: 2, targets: []target{speed(0.5)}, sides: []side{
		{label: "C, rounding", program: program{path: "bench/baselines/feedback.c", flags: strict}, args: "64 500000"},
		{label: "Celerity, exact", program: program{path: "bench/sum"}, args: "-feedback -size 64 -steps 500000"},
	}}
}

func deposit(name string, ranks, size, steps int, cflags, flags string) line {
	l := line{name: name, ranks: ranks, targets: []target{speed(0.3)}, sides: []side{
		{label: "C, rounding", program: program{path: "bench/baselines/deposit.c", flags: strict + " " + cflags}, args: fmt.Sprint(size, steps)},
		{label: "Celerity", program: program{path: "bench/deposit"}, args: fmt.Sprintf("-size %d -steps %d %s", size, steps, flags)},
	}}
	// The particles take 12 times the grid's memory, and the partial sums may take 5 times.
	grid := int64(8 * size * size * size)
	l.targets = append(l.targets, resident((12/int64(ranks)+1+5)*grid+runtimeMemory))
	return l
}

func cg(size, steps int) line {
	return line{name: fmt.Sprint("cg/", size), ranks: 1, targets: []target{speed(0.9)}, sides: []side{
		{label: "C, rounding", program: program{path: "bench/baselines/cg.c", flags: strict}, args: fmt.Sprint(size, steps)},
		{label: "Celerity", program: program{path: "examples/cg"}, args: fmt.Sprintf("-json -size %d -steps %d -tolerance 0", size, steps)},
	}}
}

func multigrid(size, cycles int, least float64) line {
	return line{name: fmt.Sprint("multigrid/", size), ranks: 1, targets: []target{speed(least)}, sides: []side{
		{label: "C", program: program{path: "bench/baselines/multigrid.c", flags: strict}, args: fmt.Sprint(size, cycles)},
		{label: "Celerity", program: program{path: "examples/multigrid"}, args: fmt.Sprintf("-json -size %d -cycles %d", size, cycles)},
	}}
}

func lookahead(name, flags string) line {
	rsim := func(label, tags, lookahead string) side {
		return side{
			label: label, program: program{path: "examples/rsim", flags: tags}, args: "-json " + flags,
			env: []string{"CELERITY_DEVICES=2", "CELERITY_LOOKAHEAD=" + lookahead},
		}
	}
	return line{name: name, ranks: 2, targets: []target{speed(1 / 1.05)}, sides: []side{
		rsim("allocated by hand", "preallocate", "none"),
		rsim("lookahead", "", "auto"),
		rsim("no lookahead", "", "none"),
	}}
}

func slowLink() line {
	const size, steps = 4096, 200
	on := func(l link, s side) side { s.link = l; return s }
	// Two rows of float32 are 0.262 Mbit, to which TCP adds headers and acknowledgements.
	return line{name: "slow-link", ranks: 2, haloBits: 0.28e6, sides: []side{
		on(fast, wavesimInGo("10gbit", size, steps)),
		on(slow, wavesimInGo("slow", size, steps)),
		on(slow, wavesimInGo("slow, no overlap", size, steps, "CELERITY_OVERLAP=off")),
		on(fast, wavesimInC("C, 10gbit", size, steps)),
		on(slow, wavesimInC("C, slow", size, steps)),
	}, targets: []target{
		atMostOrAs(timeOf(1, 0), 1.15, timeOf(4, 3)),
		atLeast(timeOf(2, 1), 1.25),
	}}
}

func crowded() line {
	on := func(ranks int, s side) side { s.ranks, s.cores = ranks, 2; return s }
	return line{name: "crowded", targets: []target{atMost(timeOf(1, 0), 1.3)}, sides: []side{
		on(2, wavesimInGo("2 ranks, 2 cores", 2048, 1000)),
		on(4, wavesimInGo("4 ranks, 2 cores", 2048, 1000)),
	}}
}

func metg() line {
	return line{name: "metg", ranks: 2, targets: []target{granularity(2)}, sides: []side{
		{label: "C", program: program{path: "bench/baselines/stencil.c", flags: strict}, args: "131072 500"},
		{label: "Celerity", program: program{path: "bench/tasks"}, args: "-pattern stencil -iterations 131072 -tasks 500"},
	}}
}

func tasks(label, pattern string, n int, env ...string) side {
	return side{label: label, program: program{path: "bench/tasks"}, args: fmt.Sprintf("-pattern %s -tasks %d", pattern, n), env: env}
}

func taskCost() line {
	const n = 100_000
	return line{name: "task-cost", ranks: 1, sides: []side{
		tasks("a chain", "chain", n),
		tasks("64 chains", "chains", n),
		tasks("independent", "independent", n),
		tasks("a chain, afresh", "chain", n, "CELERITY_REPLAY=off"),
	}}
}

func checks(name string, size, steps int) line {
	without := func(label string, o omission) side {
		s := wavesimInGo(label, size, steps)
		s.program.without = o
		return s
	}
	return line{name: name, ranks: 2, targets: []target{atMost(timeOf(0, 1), 1.01), atMost(timeOf(0, 2), 1.02)}, sides: []side{
		wavesimInGo("as released", size, steps),
		without("no hashes", hashes),
		without("no checks", allChecks),
	}}
}

func tracing(ranks int) line {
	plain, traced := wavesimInGo("plain", 512, 10_000), wavesimInGo("traced", 512, 10_000)
	traced.traced = true
	return line{name: fmt.Sprint("tracing/", ranks), ranks: ranks, sides: []side{plain, traced}, targets: []target{atMost(timeOf(1, 0), 1.05)}}
}

func dry(ranks int, s side) side {
	s.ranks, s.dry = ranks, true
	return s
}

func dryRun(name, replay string, steps int) line {
	l := line{name: name, targets: []target{atMost(timeOf(3, 0), 1.5)}}
	for _, ranks := range []int{64, 256, 1024, 4096} {
		l.sides = append(l.sides, dry(ranks, wavesimInGo(fmt.Sprint(ranks, " ranks"), 16384, steps, "CELERITY_REPLAY="+replay)))
	}
	return l
}

func replay() line {
	const steps = 20_000
	return line{name: "replay", targets: []target{speed(5)}, sides: []side{
		dry(1, wavesimInGo("afresh", 16384, steps, "CELERITY_DEVICES=4", "CELERITY_REPLAY=off")),
		dry(1, wavesimInGo("replayed", 16384, steps, "CELERITY_DEVICES=4")),
	}}
}

// linear schedules a pattern of bench/tasks afresh, for 4 ranks of 2 devices.
func linear(pattern string) line {
	l := line{name: "linear/" + pattern, targets: []target{atMost(timeOf(1, 0), 25), atMost(operationsOf(3, 2), 11)}}
	for _, counted := range []bool{false, true} {
		for _, n := range []int{1000, 10_000} {
			s := dry(4, tasks(fmt.Sprint(n), pattern, n, "CELERITY_DEVICES=2", "CELERITY_REPLAY=off"))
			s.program.counted = counted
			if counted {
				s.label += ", counted"
			}
			l.sides = append(l.sides, s)
		}
	}
	return l
}
