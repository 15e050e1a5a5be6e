// Deposit times a cloud-in-cell deposit of float64 particles on a periodic cubic
// grid, for the benchmark command.
package main

//go:generate go tool celerity gen

import (
	"flag"
	"fmt"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

const particlesPerCell = 4

func main() {
	side := flag.Int("size", 128, "use a grid of `N`³ cells")
	steps := flag.Int("steps", 10, "deposit `N` times")
	sorted := flag.Bool("sorted", false, "keep the particles in the order of their cells")
	flag.Parse()
	celerity.Main(func(q *celerity.Queue) error { return run(q, *side, *steps, *sorted) })
}

// A position is measured in cells.
type position struct{ X, Y, Z float64 }

//celerity:kernel
type scatter struct {
	Particles buffer.Write1[position]
	Side      int
	Sorted    bool
}

func (k *scatter) Run(i int) {
	cell := i / particlesPerCell
	if !k.Sorted {
		cell = int(kernel.Uniform[float64](1, i, 3) * float64(k.Side*k.Side*k.Side))
	}
	k.Particles.Set(i, position{
		float64(cell/k.Side/k.Side) + float64(kernel.Uniform[float32](1, i, 0)),
		float64(cell/k.Side%k.Side) + float64(kernel.Uniform[float32](1, i, 1)),
		float64(cell%k.Side) + float64(kernel.Uniform[float32](1, i, 2)),
	})
}

//celerity:kernel
type deposit struct {
	Particles buffer.Read1[position]
	Density   buffer.Sum3[float64]
}

// corners returns the two grid points around x, and the weight of the second.
func corners(x float64, side int) (below, above int, weight float64) {
	below = int(x)
	above = below + 1
	if above == side {
		above = 0
	}
	return below, above, x - float64(below)
}

func (k *deposit) Run(i int) {
	p, side := k.Particles.At(i), k.Density.Len(0)
	x0, x1, x := corners(p.X, side)
	y0, y1, y := corners(p.Y, side)
	z0, z1, z := corners(p.Z, side)
	row := func(i, j int, weight float64) {
		k.Density.Add(i, j, z0, weight*(1-z))
		k.Density.Add(i, j, z1, weight*z)
	}
	row(x0, y0, (1-x)*(1-y))
	row(x0, y1, (1-x)*y)
	row(x1, y0, x*(1-y))
	row(x1, y1, x*y)
}

//celerity:kernel
type weigh struct {
	Density buffer.Read3[float64]
	Mass    buffer.Sum[float64]
}

func (k *weigh) Run(i, j, l int) { k.Mass.Add(k.Density.At(i, j, l)) }

func run(q *celerity.Queue, side, steps int, sorted bool) error {
	particles := buffer.New1[position](q, particlesPerCell*side*side*side)
	density, mass := buffer.New3[float64](q, side, side, side), buffer.NewScalar[float64](q)
	celerity.For1(q, particles.Bounds(), scatter{particles.Write(rangemapper.OneToOne()), side, sorted})
	// Each step reads the density, so that its time includes combining and rounding the sums.
	step := func() (float64, error) {
		celerity.For1(q, particles.Bounds(), deposit{particles.Read(rangemapper.OneToOne()), density.Reduce(rangemapper.All())})
		celerity.For3(q, grid.Size(side, side, side), weigh{density.Read(rangemapper.OneToOne()), mass.Reduce()})
		return celerity.FenceValue(q, mass).Wait()
	}
	result, err := step()
	start := time.Now()
	for n := 0; n < steps && err == nil; n++ {
		result, err = step()
	}
	if err == nil && q.Rank() == 0 {
		fmt.Printf(`{"ranks":%d,"backend":%q,"steps":%d,"seconds":%g,"probe":%g}`+"\n",
			q.Ranks(), q.Backend(), steps, time.Since(start).Seconds(), result)
	}
	return err
}
