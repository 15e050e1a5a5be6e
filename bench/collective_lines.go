package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/tune"
)

// collectiveLines compare Celerity with MPI's own in-place collectives.
func collectiveLines() []line {
	const small, large = "16 262144 67108864", "1048576 268435456 1073741824"
	pair := func(ranks int, sizes string, l link) []side {
		words := strings.Fields(sizes)
		sides := []side{
			{label: "MPI", program: program{path: "bench/baselines/collectives.c"}, args: sizes},
			{label: "Celerity", program: program{path: "bench/collectives"}, args: fmt.Sprintf("-json -from %s -to %s -volume %s", words[0], words[1], words[2])},
		}
		for i := range sides {
			sides[i].label, sides[i].ranks, sides[i].link = fmt.Sprintf("%s, %d ranks", sides[i].label, ranks), ranks, l
			if ranks > 2 {
				sides[i].cores = 2
			}
		}
		return sides
	}
	return []line{
		{name: "collectives/large", sides: append(pair(2, large, ""), pair(4, large, "")...), targets: []target{bySize, meanSpeeds(1.2, 0.95)}},
		{name: "collectives/small", sides: append(pair(2, small, ""), pair(4, small, "")...), targets: []target{bySize}},
		{name: "collectives/nodes", sides: pair(4, "1048576 268435456 16777216", twoNodes), targets: []target{bySize, meanSpeeds(0.95, 0)}},
	}
}

// speedsOf returns the median speed of a side, relative to the one before it, for
// each size of one kind of collective.
func speedsOf(r results, side, kind int) (speeds []float64) {
	sizes := len(r.samples[side][0].grains) / len(tune.Kinds)
	for i := kind * sizes; i < (kind+1)*sizes; i++ {
		_, values := ratioOf("", side-1, side, func(s sample) float64 { return s.grains[i].Seconds })(r)
		speeds = append(speeds, median(values))
	}
	return speeds
}

func bySize(r results) string {
	var text strings.Builder
	fmt.Fprintf(&text, "speed at %d bytes and each fourfold size", r.samples[0][0].grains[0].Iterations)
	for side := 1; side < len(r.sides); side += 2 {
		for i, kind := range tune.Kinds {
			fmt.Fprintf(&text, "\n%22s%d ranks, %-15s %.2f", "", r.sides[side].ranks, kind, speedsOf(r, side, i))
		}
	}
	return text.String()
}

// meanSpeeds sets the least geometric mean of all speeds, and of each collective's own.
func meanSpeeds(all, each float64) target {
	return func(r results) string {
		var means []float64
		var text string
		for i, kind := range tune.Kinds {
			var speeds []float64
			for side := 1; side < len(r.sides); side += 2 {
				speeds = append(speeds, speedsOf(r, side, i)...)
			}
			means = append(means, geometricMean(speeds))
			text += fmt.Sprintf("; %s: %.2f", kind, means[i])
			if each > 0 {
				text += fmt.Sprintf(", target ≥ %.2f: %s", each, outcome(means[i] >= each))
			}
		}
		return fmt.Sprintf("geometric mean: %.2f, target ≥ %.2f: %s%s", geometricMean(means), all, outcome(geometricMean(means) >= all), text)
	}
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
