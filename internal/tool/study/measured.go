package study

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/run/trace"
)

// Measured returns the cost of each kernel, library task and host task in a trace.
func Measured(path string) (map[string]simulator.Measurement, error) {
	t, err := trace.ReadFile(path)
	if err != nil {
		return nil, err
	}
	chunks := map[string][]simulator.Measurement{}
	for _, rank := range t.Ranks {
		for _, e := range rank.Events {
			if (e.Kind.IsKernel() || e.Kind == trace.Host) && e.Size > 0 && e.Duration() >= 0 {
				chunks[e.Name] = append(chunks[e.Name], simulator.Measurement{Items: e.Size, Seconds: e.Duration().Seconds()})
			}
		}
	}
	if len(chunks) == 0 {
		return nil, fmt.Errorf("%s holds no kernel", path)
	}
	typical := map[string]simulator.Measurement{}
	for name, all := range chunks {
		typical[name] = median(all)
	}
	return typical, nil
}

// median returns the chunk of the item with the median cost. A first launch pays
// for compiling or for page faults, and a thin edge for its start.
func median(chunks []simulator.Measurement) simulator.Measurement {
	slices.SortFunc(chunks, func(a, b simulator.Measurement) int {
		return cmp.Compare(a.Seconds/float64(a.Items), b.Seconds/float64(b.Items))
	})
	half := 0.0
	for _, c := range chunks {
		half += float64(c.Items) / 2
	}
	for _, c := range chunks {
		half -= float64(c.Items)
		if half <= 0 {
			return c
		}
	}
	return chunks[len(chunks)-1]
}
