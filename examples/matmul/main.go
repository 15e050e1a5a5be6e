// Matmul multiplies two float32 matrices. The kernels are in product.go.
//
//	go run ./examples/matmul -a a.npy -b b.npy -out c.npy
package main

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

type options struct {
	*app.App
	size int
	a, b string
}

func main() {
	o := options{App: app.New("matmul", "Multiplies two matrices; each step repeats the product.", 1, "write the product to `FILE.npy`")}
	o.ArrayOut = true
	o.Flags.IntVar(&o.size, "size", 768, "multiply built-in `N` by N matrices, whose product is known")
	o.Flags.StringVar(&o.a, "a", "", "read the left factor from `FILE.npy`")
	o.Flags.StringVar(&o.b, "b", "", "read the right factor from `FILE.npy`")
	o.Main(o.run)
}

func (o *options) run(q *celerity.Queue, r *app.Run) error {
	a, b, err := o.factors(q)
	if err != nil {
		return err
	}
	rows, inner, columns := a.Bounds().Len(0), a.Bounds().Len(1), b.Bounds().Len(1)
	if b.Bounds().Len(0) != inner {
		return fmt.Errorf("%s has %d columns, but %s has %d rows", o.a, inner, o.b, b.Bounds().Len(0))
	}
	c := buffer.New2[float32](q, rows, columns).Named("C")
	multiply(q, c, a, b) // compiles the kernel, allocates, and gathers B
	if err := r.Loop(0, o.Steps, func(int) error { multiply(q, c, a, b); return nil }); err != nil {
		return err
	}
	r.Say("It multiplied a %d×%d matrix by a %d×%d one.", rows, inner, inner, columns)
	if o.a == "" {
		if err := verify(q, r, c); err != nil {
			return err
		}
	}
	r.SaveArray(c)
	return nil
}

func (o *options) factors(q *celerity.Queue) (a, b matrix, err error) {
	switch {
	case o.size < 1:
		return a, b, fmt.Errorf("-size %d is not positive", o.size)
	case (o.a == "") != (o.b == "") || o.a != "" && o.Given("size"):
		return a, b, errors.New("give either both -a and -b, or -size")
	case o.a != "":
		a, err = npy.Load2[float32](q, o.a, npy.Finite())
		if err != nil {
			return a, b, err
		}
		b, err = npy.Load2[float32](q, o.b, npy.Finite())
		return a, b, err
	}
	a, b = buffer.New2[float32](q, o.size, o.size).Named("A"), buffer.New2[float32](q, o.size, o.size).Named("B")
	celerity.For2(q, a.Bounds(), triangles{A: a.Write(rangemapper.OneToOne()), B: b.Write(rangemapper.OneToOne())})
	return a, b, nil
}

func verify(q *celerity.Queue, r *app.Run, c matrix) error {
	count := buffer.NewScalar[int](q)
	celerity.For2(q, c.Bounds(), countWrong{C: c.Read(rangemapper.OneToOne()), Wrong: count.Reduce()})
	wrong, err := celerity.FenceValue(q, count).Wait()
	if err != nil {
		return err
	}
	if wrong > 0 {
		return fmt.Errorf("%d elements of the product differ from the known answer", wrong)
	}
	r.Say("All %d elements equal the known answer.", c.Bounds().Count())
	return nil
}
