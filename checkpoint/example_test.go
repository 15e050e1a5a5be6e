package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/rangemapper"
)

type double struct{ X buffer.ReadWrite1[int] }

func (k *double) Run(i int) { k.X.Set(i, 2*k.X.At(i)) }

// simulate goes on from dir, if that has a checkpoint, until the given step.
func simulate(q *celerity.Queue, dir string, steps int) error {
	var state struct{ Step int }
	x := buffer.From1(q, []int{1, 2, 3, 4})
	from, err := checkpoint.Resume(q, dir, &state, checkpoint.Buffers{"x": x})
	if err != nil && !errors.Is(err, checkpoint.ErrNone) {
		return err
	}
	if q.Rank() == 0 && len(from.Damaged) > 0 {
		log.Print(errors.Join(from.Damaged...))
	}
	for ; state.Step < steps && !q.Stopping(); state.Step++ {
		celerity.For1(q, x.Bounds(), double{x.ReadWrite(rangemapper.OneToOne())})
	}
	checkpoint.Save(q, dir, state, checkpoint.Buffers{"x": x})

	values, err := celerity.Fence(q, x).Wait()
	if q.Rank() == 0 {
		fmt.Printf("%d ranks reached step %d: %v\n", q.Ranks(), state.Step, values)
	}
	return err
}

func Example() {
	dir, err := os.MkdirTemp("", "checkpoints")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for _, job := range []struct{ ranks, steps int }{{3, 4}, {2, 10}} {
		program := func(q *celerity.Queue) error { return simulate(q, dir, job.steps) }
		if err := celerity.Run(context.Background(), program, celerity.WithRanks(job.ranks), celerity.WithBackend("go")); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 3 ranks reached step 4: [16 32 48 64]
	// 2 ranks reached step 10: [1024 2048 3072 4096]
}
