// Heat3d lets a cube cool through its faces, with a seven-point stencil. The
// physics is in heat.go.
//
//	go run ./examples/heat3d -size 64 -out cube.npy -vtk cube
package main

import (
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

type options struct {
	*app.App
	size int
	rate float64
}

func main() {
	o := options{App: app.New("heat3d", "Lets a cube cool through its faces, and compares with the exact solution.", 400,
		"write the final temperatures to `FILE.npy`")}
	o.ArrayOut = true
	o.Flags.IntVar(&o.size, "size", 96, "use `N` cells a side, faces included")
	o.Flags.Float64Var(&o.rate, "rate", 0.125, "diffusivity · dt / dx²")
	o.FrameFlags("vtk", "netcdf", "gif")
	o.Main(o.simulate)
}

func (o *options) simulate(q *celerity.Queue, r *app.Run) error {
	n := o.size
	if n < 3 {
		return fmt.Errorf("-size %d leaves no cell between the faces: it must be at least 3", n)
	}
	if !(o.rate > 0 && o.rate <= 1.0/6) {
		return fmt.Errorf("-rate %g is unstable: it must be above 0 and at most 1/6", o.rate)
	}
	c := cube{buffer.Zeros3[float64](q, n, n, n).Named("cube A"), buffer.Zeros3[float64](q, n, n, n).Named("cube B"), o.rate}
	// Two steps on the cold cube compile the kernel, and give both buffers their halos.
	c.advance(q)
	c.advance(q)
	inside := c.cur.Bounds().Grow(-1)
	celerity.For3(q, inside, warm{Cur: c.cur.Write(rangemapper.OneToOne())})
	frames, err := newRecorder(r, n, o.rate)
	if err != nil {
		return err
	}
	frames.record(c.cur, 0)
	err = r.Loop(0, o.Steps, func(step int) error {
		c.advance(q)
		frames.record(c.cur, step+1)
		return nil
	})
	if err != nil {
		return err
	}
	r.SaveArray(c.cur)

	amplitude := kernel.Pow(decay(n, o.rate), float64(o.Steps))
	worst := buffer.NewScalar[float64](q)
	celerity.For3(q, inside, compare{Cur: c.cur.Read(rangemapper.OneToOne()), Amplitude: amplitude, Error: worst.Reduce()})
	maxError, err := celerity.FenceValue(q, worst).Wait()
	if err != nil {
		return err
	}
	r.Set("max_error", maxError)
	r.Say("The cube should have cooled to %.9f of its heat; no cell is further than %.2g from that.", amplitude, maxError)
	return nil
}
