package main

import "fmt"

// frameLines compare the formats of output, with a frame every 100 steps of a wave on 4096² cells.
func frameLines() (all []line) {
	for ranks := 1; ranks <= 2; ranks++ {
		l := line{name: fmt.Sprintf("frames/%d", ranks), ranks: ranks}
		for _, format := range []string{"none", "npy", "vtk", "netcdf", "png"} {
			l.sides = append(l.sides, side{label: format, program: program{path: "bench/frames"}, args: "-size 4096 -steps 400 -every 100 -format " + format})
		}
		share := int64(4096 * 4096 * 4 / ranks) // of one frame
		for format := 2; format < len(l.sides); format++ {
			l.targets = append(l.targets, atMost(timeOf(format, 1), 1), moreResident(format, share+16e6))
		}
		all = append(all, l)
	}
	return all
}

// moreResident is the most memory that a rank of a side may take beyond one of the first side.
func moreResident(of int, most int64) target {
	return func(r results) string {
		peak, without := peakOf(r.samples[of]).resident, peakOf(r.samples[0]).resident
		if peak == 0 {
			return "resident memory is not known on this system"
		}
		return fmt.Sprintf("resident MB of %q beyond %q: %.1f, target ≤ %.1f: %s",
			r.sides[of].label, r.sides[0].label, float64(peak-without)/1e6, float64(most)/1e6, outcome(peak-without <= most))
	}
}
