// Collectives times an all-gather, a reduce-scatter and an all-reduce of float32,
// in the style of the OSU benchmarks.
//
//	mpirun -n 4 collectives [-json] [-from BYTES] [-to BYTES] [-volume BYTES]
//
// Sizes are those of the whole vector, and grow fourfold.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/tool/tune"
	"github.com/celerity-go/celerity/internal/tool/tune/exercise"
)

var (
	from   = flag.Int("from", 16, "the smallest size, in `BYTES`")
	to     = flag.Int("to", 256<<20, "the largest size, in `BYTES`")
	volume = flag.Int("volume", 512<<20, "repeat each size until it has moved this many `BYTES`, at most 5,000 times")
	asJSON = flag.Bool("json", false, "print one line of JSON")
)

// A grain is the benchmark command's name for one timing of several.
type grain struct {
	Iterations int // here the bytes
	Seconds    float64
}

func main() {
	flag.Parse()
	celerity.Main(run)
}

func run(q *celerity.Queue) error {
	if *from < 1 || *to < *from {
		return errors.New("-from must be positive, and -to no smaller")
	}
	summary := struct {
		Ranks   int
		Seconds float64
		Grains  []grain
	}{Ranks: q.Ranks()}
	for _, kind := range tune.Kinds {
		for bytes := *from; bytes <= *to; bytes *= 4 {
			seconds, err := exercise.Time(q, kind, bytes, min(max(*volume/bytes, 1), 5000))
			if err != nil {
				return err
			}
			summary.Seconds, summary.Grains = summary.Seconds+seconds, append(summary.Grains, grain{bytes, seconds})
			if q.Rank() == 0 && !*asJSON {
				fmt.Printf("%-15s %12d bytes %12.2f µs\n", kind, bytes, 1e6*seconds)
			}
		}
	}
	if q.Rank() == 0 && *asJSON {
		return json.NewEncoder(os.Stdout).Encode(summary)
	}
	return nil
}
