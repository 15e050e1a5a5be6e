package main

import (
	"errors"
	"os"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

func init() {
	register("spins-and-fails", spinning(func(*celerity.Queue) error { return errors.New("the input has run out") }))
	register("spins-while-another-fails", spinning(func(q *celerity.Queue) error {
		if q.Rank() != culprit {
			return errors.New("the input has run out")
		}
		return q.Barrier()
	}))
	register("spins-through-signals", spinning(func(q *celerity.Queue) error {
		for q.Rank() == culprit && q.Context().Err() == nil { // a signal that follows another too closely counts as the same
			if err := signalSelf(os.Interrupt); err != nil {
				return err
			}
			time.Sleep(1200 * time.Millisecond)
		}
		return q.Barrier()
	}))
}

// halve never ends for an element that is 0.
//
//celerity:kernel
type halve struct{ Data buffer.ReadWrite1[int] }

func (k *halve) Run(i int) {
	v := k.Data.At(i)
	for v%2 == 0 {
		v /= 2
	}
	k.Data.Set(i, v)
}

// spinning returns a program that goes on while the culprit is in an endless kernel.
func spinning(then func(*celerity.Queue) error) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		q.Stopping() // so that a first signal is only a request
		data := buffer.Zeros1[int](q, 1)
		celerity.For1(q, data.Bounds(), halve{data.ReadWrite(rangemapper.OneToOne())}, onDevice(q, culprit))
		q.Flush()
		time.Sleep(300 * time.Millisecond)
		if q.Rank() == culprit {
			noteMishap()
		}
		return then(q)
	}
}
