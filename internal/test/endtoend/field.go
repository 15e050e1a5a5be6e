package main

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

//go:generate go tool celerity gen

// cells is enough for messages that wait for their receiver.
const cells = 300_000

// mirror reads from the far end of the buffer, so every step needs messages.
// It divides by zero at the index Trap.
//
//celerity:kernel
type mirror struct {
	In   buffer.Read1[int]
	Out  buffer.Write1[int]
	Trap int
}

func (k *mirror) Run(i int) {
	k.Out.Set(i, k.In.At(cells-1-i)+i-(i-k.Trap)/(k.Trap-i))
}

const noTrap = -1

// A field is the state of the computation that every scenario runs.
type field struct {
	q         *celerity.Queue
	cur, next buffer.Buffer1[int]
}

func newField(q *celerity.Queue) *field {
	return &field{q, buffer.Zeros1[int](q, cells), buffer.New1[int](q, cells)}
}

func (f *field) step(trap int) {
	celerity.For1(f.q, f.cur.Bounds(), mirror{In: f.cur.Read(rangemapper.All()), Out: f.next.Write(rangemapper.OneToOne()), Trap: trap})
	f.cur, f.next = f.next, f.cur
}

// advance takes pairs of steps. Each pair adds cells+1 to every cell.
func (f *field) advance(pairs int) {
	for range 2 * pairs {
		f.step(noTrap)
	}
}

// verify waits for the field, and checks that it has taken so many pairs of steps.
func (f *field) verify(pairs int) error {
	values, err := celerity.Fence(f.q, f.cur).Wait()
	for i, v := range values {
		if v != pairs*(cells+1) {
			return fmt.Errorf("cell %d is %d after %d pairs of steps", i, v, pairs)
		}
	}
	return err
}

func healthy(q *celerity.Queue) error {
	f := newField(q)
	f.advance(3)
	err := f.verify(3)
	if err == nil && q.Rank() == 0 {
		fmt.Printf("right on %d ranks\n", q.Ranks())
	}
	return err
}
