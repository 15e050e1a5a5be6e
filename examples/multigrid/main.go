// Multigrid solves Poisson's equation on a square. The method is in multigrid.go,
// and the problem in poisson.go. docs/tutorial.md builds it step by step.
//
//	go run ./examples/multigrid -size 1024
package main

import (
	"flag"
	"fmt"
	"time"

	"github.com/celerity-go/celerity/celerity"
)

func main() {
	size := flag.Int("size", 512, "cells along a side, a power of two")
	cycles := flag.Int("cycles", 8, "V-cycles")
	timed := flag.Bool("json", false, "print only the time, as a line of JSON")
	flag.Parse()
	celerity.Main(func(q *celerity.Queue) error {
		switch {
		case flag.NArg() > 0:
			return fmt.Errorf("%q is no flag: see -h", flag.Arg(0))
		case *size < 2 || *size&(*size-1) != 0:
			return fmt.Errorf("-size %d cannot be halved down to 2: it must be 2, 4, 8 and so on", *size)
		case *cycles < 0:
			return fmt.Errorf("-cycles %d is negative", *cycles)
		}
		start := time.Now()
		r, err := solve(q, *size, *cycles)
		switch {
		case err != nil || q.Rank() != 0:
		case *timed:
			fmt.Printf(`{"ranks":%d,"steps":%d,"seconds":%g}`+"\n", q.Ranks(), *cycles, time.Since(start).Seconds())
		default:
			for i, residual := range r.Residuals {
				fmt.Printf("cycle %d: residual %.3e\n", i+1, residual)
			}
			fmt.Println("largest error:", r.MaxError)
		}
		return err
	})
}
