package particles_test

import (
	"context"
	"fmt"
	"log"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/particles"
)

type ball struct{ X, Speed float64 }

// A table has cells of length 1, and loses the balls that roll off it.
type table struct{ Length float64 }

func (t table) Cell(b ball) (i int, keep bool) {
	return int(kernel.Floor(b.X)), b.X >= 0 && b.X < t.Length
}

// In a program this kernel has the mark that makes `celerity gen` compile it.
type roll struct{ Balls particles.ReadWrite1[ball] }

func (k *roll) Run(i int) {
	for n := range k.Balls.Len(i) {
		b := k.Balls.At(i, n)
		b.X += b.Speed
		k.Balls.Set(i, n, b)
	}
}

func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		balls := particles.New1(q, 10, table{10})
		if err := balls.Add(buffer.From1(q, []ball{{0.5, 8}, {4.5, -1}, {9.5, 1}})); err != nil {
			return err
		}
		celerity.For1(q, balls.Bounds(), roll{balls.ReadWrite()})
		if err := balls.Move(); err != nil {
			return err
		}
		left, err := celerity.Fence(q, balls.List()).Wait()
		if q.Rank() == 0 {
			fmt.Println(left)
		}
		return err
	}, celerity.WithBackend("go"), celerity.WithRanks(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [{3.5 -1} {8.5 8}]
}
