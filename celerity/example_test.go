package celerity_test

import (
	"context"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// Outside a test file, mark a kernel with //celerity:kernel and run `go generate`.
type smooth struct {
	Cur  buffer.Read1[float64]
	Next buffer.Write1[float64]
}

func (k *smooth) Run(i int) { k.Next.Set(i, (k.Cur.Clamped(i-1)+2*k.Cur.At(i)+k.Cur.Clamped(i+1))/4) }

func ExampleRun() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		cur, next := buffer.From1(q, []float64{0, 0, 0, 16, 0, 0, 0}), buffer.New1[float64](q, 7)
		for range 2 {
			celerity.For1(q, cur.Bounds(), smooth{Cur: cur.Read(rangemapper.Star(1)), Next: next.Write(rangemapper.OneToOne())})
			cur, next = next, cur
		}
		field, err := celerity.Fence(q, cur).Wait()
		if q.Rank() == 0 {
			fmt.Println(field)
		}
		return err
	}, celerity.WithRanks(3), celerity.WithBackend("go"))
	if err != nil {
		fmt.Println(err)
	}
	// Output: [0 1 4 6 4 1 0]
}

type survey struct {
	X       buffer.Read1[float64]
	Sum     buffer.Sum[float64]
	Largest buffer.ArgMax[float64]
}

func (k *survey) Run(i int) {
	k.Sum.Add(k.X.At(i))
	k.Largest.Add(i, k.X.At(i))
}

// A float sum is exact until it is rounded once, so no split can change it.
func ExampleFenceValue() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		x := buffer.From1(q, []float64{1, 1e100, 1, -1e100})
		sum, largest := buffer.NewScalar[float64](q), buffer.NewScalar[buffer.Indexed[float64]](q)
		celerity.For1(q, x.Bounds(), survey{X: x.Read(rangemapper.OneToOne()), Sum: sum.Reduce(), Largest: largest.Reduce()})
		total, _ := celerity.FenceValue(q, sum).Wait()
		best, err := celerity.FenceValue(q, largest).Wait()
		fmt.Println(total, best.Index)
		return err
	}, celerity.WithDevices(2), celerity.WithBackend("go"))
	if err != nil {
		fmt.Println(err)
	}
	// Output: 2 1
}
