package main

import (
	"fmt"
	"slices"
	"strings"
)

// tileLines compare the cost of a cell in a grid that outgrows the cache with that in one that fits it.
func tileLines() (all []line) {
	for _, job := range []struct {
		name           string
		ranks, threads int
	}{{"1", 1, 1}, {"2", 2, 1}, {"threads", 1, 2}} {
		grid := func(label, example string, size, steps int, env ...string) side {
			s := side{
				label: label, program: program{path: "examples/" + example}, args: fmt.Sprintf("-json -size %d -steps %d", size, steps),
				env: append(env, fmt.Sprint("CELERITY_THREADS=", job.threads)),
			}
			if job.threads > 1 {
				s.cores = job.threads
			}
			return s
		}
		compare := func(example string, small, smallSteps, large, largeSteps int) line {
			return line{name: "tiles/" + example + "/" + job.name, ranks: job.ranks, targets: []target{atMost(timeOf(1, 0), 1.15), atLeast(speedOf(1, 2), 1)}, sides: []side{
				grid("cached", example, small, smallSteps),
				grid("large", example, large, largeSteps),
				grid("large, no tiles", example, large, largeSteps, "CELERITY_TILING=off"),
			}}
		}
		// Both grids update as many cells, to within a thousandth. Those of heat3d's faces are not updated.
		all = append(all, compare("wavesim", 512, 256*80, 8192, 80), compare("heat3d", 52, 30_261, 400, 60))
	}
	return all
}

// againstOff returns a line that runs each real run of a line with and without tiling and balancing.
func againstOff(l line) line {
	off := line{name: l.name, ranks: l.ranks, haloBits: l.haloBits}
	for _, s := range l.sides {
		if s.dry || strings.HasSuffix(s.program.path, ".c") {
			continue
		}
		without := s
		without.label, without.env = s.label+", both off", slices.Concat(s.env, []string{"CELERITY_TILING=off", "CELERITY_BALANCE=off"})
		off.sides, off.targets = append(off.sides, s, without), append(off.targets, atLeast(speedOf(len(off.sides), len(off.sides)+1), 1))
	}
	return off
}
