package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// These scenarios take the number of steps as their argument. They never wait
// for a step, so only the runtime keeps them from running ahead.
func init() {
	register("make-and-free", enduring(func(q *celerity.Queue, steps int) (result buffer.Scalar[int]) {
		result = buffer.FromValue(q, 0)
		for range steps {
			b := marked(q)
			celerity.For1(q, b.Bounds(), audit{b.Read(rangemapper.Star(1)), result.Accumulate()})
			b.Free()
		}
		return result
	}))
	register("only-read", enduring(func(q *celerity.Queue, steps int) (result buffer.Scalar[int]) {
		result = buffer.FromValue(q, 0)
		b := marked(q)
		for range steps {
			celerity.For1(q, b.Bounds(), audit{b.Read(rangemapper.Star(1)), result.Accumulate()})
		}
		return result
	}))
}

const shortLength = 1000

func marked(q *celerity.Queue) buffer.Buffer1[uint8] {
	b := buffer.New1[uint8](q, shortLength)
	celerity.For1(q, b.Bounds(), mark{b.Overwrite(rangemapper.OneToOne())})
	return b
}

// enduring returns a program that checks the total of a loop of audits.
func enduring(loop func(q *celerity.Queue, steps int) buffer.Scalar[int]) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		steps, err := strconv.Atoi(os.Args[len(os.Args)-1])
		if err != nil {
			return err
		}
		total, err := celerity.FenceValue(q, loop(q, steps)).Wait()
		if want := steps * shortLength * (shortLength + 1) / 2; err == nil && total != want {
			return fmt.Errorf("the total is %d, not %d", total, want)
		}
		return err
	}
}
