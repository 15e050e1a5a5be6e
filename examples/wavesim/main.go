// Wavesim solves the wave equation on a 2D grid. The physics is in wave.go.
//
//	go run ./examples/wavesim -gif wave.gif
package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

type options struct {
	*app.App
	size     int
	dt       float64
	periodic bool
	in       string
}

func main() {
	o := options{App: app.New("wavesim", "Solves the 2D wave equation, starting from rest.", 3000, "write the final field to `FILE.npy`")}
	o.ArrayOut = true
	o.Flags.IntVar(&o.size, "size", 512, "use a grid of `N` by N cells")
	o.Flags.Float64Var(&o.dt, "dt", 0.25, "the time step; a wave crosses a cell in time 1")
	o.Flags.StringVar(&o.in, "in", "", "start from the 2D field in `FILE.npy` instead of a Gaussian pulse")
	o.Flags.BoolVar(&o.periodic, "periodic", false, "let waves wrap around the edges instead of reflecting")
	o.FrameFlags("vtk", "netcdf", "gif")
	o.CheckpointFlags()
	o.Main(o.simulate)
}

func (o *options) check() error {
	switch {
	case o.size < 1:
		return fmt.Errorf("-size %d is not positive", o.size)
	case !(float32(o.dt) > 0):
		return fmt.Errorf("-dt %g is not positive", o.dt)
	case float64(float32(o.dt)) > 1/math.Sqrt2:
		return fmt.Errorf("-dt %g is unstable: it must be at most 1/√2 = 0.7071", o.dt)
	case o.in != "" && o.Given("size"):
		return errors.New("-size and -in exclude each other: the file sets the size")
	}
	return nil
}

func (o *options) simulate(q *celerity.Queue, r *app.Run) error {
	if err := o.check(); err != nil {
		return err
	}
	s, err := o.plan(q)
	if err != nil {
		return err
	}
	checkpoints, err := o.openCheckpoints(r, &s)
	if err != nil {
		return err
	}
	w := &wave{
		u:    buffer.Zeros2[float32](q, s.Rows, s.Columns).Named("field A"),
		prev: buffer.Zeros2[float32](q, s.Rows, s.Columns).Named("field B"),
		dt:   s.Dt, periodic: s.Periodic,
	}
	// Two steps on the flat field compile the kernel, and give both buffers their halos.
	w.advance(q)
	w.advance(q)
	if o.Resume {
		err = o.restore(checkpoints, w, &s)
	} else {
		err = o.start(q, w)
	}
	if err != nil {
		return err
	}
	if err := o.evolve(q, r, checkpoints, w, s.Step); err != nil {
		return err
	}
	r.SaveArray(w.u)
	return describe(q, r, w.u)
}

// plan works out the grid and the physics, from the flags and the file of -in.
func (o *options) plan(q *celerity.Queue) (state, error) {
	s := state{Rows: o.size, Columns: o.size, Dt: float32(o.dt), Periodic: o.periodic}
	if o.in != "" {
		shape, err := npy.Shape(q, o.in)
		if err != nil {
			return s, err
		}
		if len(shape) != 2 || shape[0] == 0 || shape[1] == 0 {
			return s, fmt.Errorf("%s has the shape %v, but a field has rows and columns", o.in, shape)
		}
		s.Rows, s.Columns = shape[0], shape[1]
	}
	return s, nil
}

// start sets both fields for step 0.
func (o *options) start(q *celerity.Queue, w *wave) (err error) {
	if o.in != "" {
		w.u.Free()
		if w.u, err = npy.Load2[float32](q, o.in, npy.Finite()); err != nil {
			return err
		}
	} else {
		n := float32(o.size)
		celerity.For2(q, w.u.Bounds(), pulse{U: w.u.Write(rangemapper.OneToOne()), Centre: n / 4, Width: n / 8})
	}
	w.release(q)
	return nil
}

// evolve runs the time loop, with its frames and checkpoints.
func (o *options) evolve(q *celerity.Queue, r *app.Run, checkpoints *app.Checkpoints, w *wave, first int) error {
	frames, err := r.OpenFrames(app.Timeline{First: first, Dt: float64(w.dt), Layout: layout})
	if err != nil {
		return err
	}
	record(frames, w.u, first)
	err = r.Loop(first, o.Steps, func(step int) error {
		w.advance(q)
		record(frames, w.u, step+1) // before the checkpoint, so that a resumed run misses no frame
		checkpoints.After(step+1, w.snapshot)
		return nil
	})
	return checkpoints.Finish(err, w.snapshot)
}

//celerity:kernel
type measure struct {
	U       buffer.Read2[float32]
	Lowest  buffer.Min[float32]
	Highest buffer.Max[float32]
	Volume  buffer.Sum[float64]
}

func (k *measure) Run(y, x int) {
	height := k.U.At(y, x)
	k.Lowest.Add(height)
	k.Highest.Add(height)
	k.Volume.Add(float64(height))
}

func describe(q *celerity.Queue, r *app.Run, u buffer.Buffer2[float32]) error {
	lowest, highest, volume := buffer.NewScalar[float32](q), buffer.NewScalar[float32](q), buffer.NewScalar[float64](q)
	cells := u.Bounds()
	celerity.For2(q, cells, measure{
		U: u.Read(rangemapper.OneToOne()), Lowest: lowest.Reduce(), Highest: highest.Reduce(), Volume: volume.Reduce(),
	})
	lo, errLo := celerity.FenceValue(q, lowest).Wait()
	hi, errHi := celerity.FenceValue(q, highest).Wait()
	sum, errSum := celerity.FenceValue(q, volume).Wait()
	if err := cmp.Or(errLo, errHi, errSum); err != nil {
		return err
	}
	r.Say("The %d×%d field now lies between %.6g and %.6g, with a mean of %.6g.",
		cells.Len(0), cells.Len(1), lo, hi, sum/float64(cells.Count()))
	return nil
}
