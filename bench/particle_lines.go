package main

import "fmt"

// particleLines returns the lines of packages scan, sorting and particles.
func particleLines() []line {
	algorithm := func(label, run string, size, steps int) side {
		return side{label: label, program: program{path: "bench/algorithms"}, args: fmt.Sprintf("-run %s -size %d -steps %d", run, size, steps)}
	}
	all := []line{{name: "sort", ranks: 1, targets: []target{speed(3)}, sides: []side{
		algorithm("slices.Sort", "slices", 10_000_000, 1), algorithm("Celerity", "sort", 10_000_000, 1),
	}}}
	for _, t := range [][2]string{{"int64", "long"}, {"float64", "double"}, {"float32", "float"}} {
		all = append(all, line{name: "scan/" + t[0], ranks: 1, targets: []target{speed(0.7)}, sides: []side{
			{label: "C", program: program{path: "bench/baselines/scan.c", flags: "-DTERM=" + t[1]}, args: "10000000 20"},
			algorithm("Celerity", "scan-"+t[0], 10_000_000, 20),
		}})
	}
	return append(all, pic(64, 600), pic(512, 20), picInOneHalf())
}

func pic(cells, steps int) line {
	inC := program{path: "bench/baselines/pic.c", flags: strict + " -DPER_CELL=16", library: library{header: "fftw3.h", flags: "-lfftw3", debian: "libfftw3-dev"}}
	memory := ratioOf("resident memory", 1, 0, func(s sample) float64 { return float64(s.resident) })
	return line{name: fmt.Sprint("pic/", cells), ranks: 1, targets: []target{speed(0.4), atMost(memory, 3)}, sides: []side{
		{label: "C", program: inC, args: fmt.Sprint(cells, steps)},
		{label: "Celerity", program: program{path: "examples/pic"}, args: fmt.Sprintf("-json -cells %d -per-cell 16 -steps %d", cells, steps)},
	}}
}

// picInOneHalf has all particles start in the slab of one rank.
func picInOneHalf() line {
	half := func(label string, ranks int, env ...string) side {
		return side{label: label, program: program{path: "examples/pic"}, args: "-json -half -cells 256 -steps 200", ranks: ranks, env: env}
	}
	return line{name: "pic/half", ranks: 2, targets: []target{speed(1.75)}, sides: []side{
		half("1 rank", 1), half("2 ranks", 2), half("2 ranks, even slabs", 2, "CELERITY_BALANCE=off"),
	}}
}
