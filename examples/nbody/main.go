// Nbody moves bodies under their own gravity, summing over all pairs. The
// physics is in gravity.go.
//
//	go run ./examples/nbody -gif cluster.gif
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
)

// maxBodies is far beyond what an all-pairs sum can do in a day.
const maxBodies = 1 << 26

type options struct {
	*app.App
	count, precision int
	dt, softening    float64
	in, integrator   string
	fastmath         bool
}

func main() {
	o := options{App: app.New("nbody", "Moves bodies under their own gravity, with G = 1.", 400, "write the final bodies to `FILE.csv`")}
	o.Flags.IntVar(&o.count, "bodies", 2048, "start from a Plummer sphere of `N` bodies")
	o.Flags.StringVar(&o.in, "in", "", "start from the table in `FILE`, whose header names the columns mass,x,y,z,vx,vy,vz")
	o.Flags.Float64Var(&o.dt, "dt", 0.005, "the time step")
	o.Flags.Float64Var(&o.softening, "softening", 0.02, "the `length` ε below which gravity stops growing")
	o.Flags.IntVar(&o.precision, "precision", 32, "compute with floats of 32 or 64 `bits`")
	o.Flags.StringVar(&o.integrator, "integrator", "leapfrog", "the `scheme`: leapfrog (kick, drift, kick) or euler (kick, drift)")
	o.Flags.BoolVar(&o.fastmath, "fastmath", false, "run faster, but without the same bits on every machine")
	o.FrameFlags("gif")

	start := sync.OnceValues(o.start) // ranks that share a process share the bodies
	o.Main(func(q *celerity.Queue, r *app.Run) error {
		if err := o.check(); err != nil {
			return err
		}
		input, err := start()
		if err != nil {
			return err
		}
		if input.warning != "" {
			r.Warn("%s: %s", o.in, input.warning)
		}
		if o.precision == 64 {
			return simulate[float64](q, r, &o, input.bodies)
		}
		return simulate[float32](q, r, &o, input.bodies)
	})
}

func (o *options) check() error {
	switch {
	case o.in != "" && o.Given("bodies"):
		return errors.New("-bodies and -in exclude each other: the file sets the bodies")
	case o.count < 1 || o.count > maxBodies:
		return fmt.Errorf("-bodies %d is not between 1 and %d", o.count, maxBodies)
	case !finite(o.dt) || o.dt == 0:
		return fmt.Errorf("-dt %g must be finite and not 0", o.dt)
	case !finite(o.softening) || o.softening < 0:
		return fmt.Errorf("-softening %g must be finite and not negative", o.softening)
	case o.precision != 32 && o.precision != 64:
		return fmt.Errorf("-precision %d is neither 32 nor 64", o.precision)
	case !inRange(o.dt, o.precision):
		return fmt.Errorf("-dt %g is beyond the range of 32-bit floats: use -precision 64", o.dt)
	case o.integrator != "leapfrog" && o.integrator != "euler":
		return fmt.Errorf("-integrator %q is neither leapfrog nor euler", o.integrator)
	}
	return nil
}

func (o *options) start() (table, error) {
	if o.in != "" {
		return readCSV(o.in, o.precision)
	}
	return table{bodies: plummer(o.count)}, nil
}

func simulate[T float](q *celerity.Queue, r *app.Run, o *options, bodies []body) error {
	if err := o.checkRange(bodies); err != nil {
		return err
	}
	s := newSystem[T](q, o, bodies)
	before, err := s.energy(q).Wait()
	if err != nil && !errors.Is(err, celerity.ErrDryRun) {
		return err
	}
	if !finite(before) {
		return fmt.Errorf("the energy at the start is %g: if two bodies are in one place, give a -softening above 0", before)
	}
	film, err := newFilm(q, r, bodies, o.dt)
	if err != nil {
		return err
	}
	if err := s.evolve(q, r, o, film); err != nil {
		return err
	}
	after, err := s.energy(q).Wait()
	if err != nil {
		return err
	}
	if !finite(after) {
		return fmt.Errorf("the energy at the end is %g: try a smaller -dt, a larger -softening or -precision 64", after)
	}
	if !q.DryRun() {
		bodies, err = s.bodies(q)
		if err != nil {
			return err
		}
	}
	if err := o.checkRange(bodies); err != nil {
		return fmt.Errorf("at the end, %w", err)
	}
	r.Set("energy_start", before)
	r.Set("energy_end", after)
	r.Say("The energy of the %d bodies went from %s to %s, a change of %.2g.", len(bodies), digits(before), digits(after), after-before)
	return r.WriteFile(o.Out, func(w io.Writer) error { return writeCSV(w, bodies, o.precision) })
}

func newSystem[T float](q *celerity.Queue, o *options, bodies []body) *system[T] {
	pos, vel := make([]point[T], len(bodies)), make([]vector[T], len(bodies))
	for i, b := range bodies {
		pos[i] = point[T]{T(b.pos.X), T(b.pos.Y), T(b.pos.Z), T(b.mass)}
		vel[i] = vector[T]{T(b.vel.X), T(b.vel.Y), T(b.vel.Z)}
	}
	return &system[T]{
		pos:       buffer.From1(q, pos).Named("positions A"),
		next:      buffer.New1[point[T]](q, len(pos)).Named("positions B"),
		vel:       buffer.From1(q, vel).Named("velocities"),
		softening: T(o.softening), fastmath: o.fastmath,
	}
}

// evolve runs the time loop.
func (s *system[T]) evolve(q *celerity.Queue, r *app.Run, o *options, film *film) error {
	if o.Steps > 0 {
		// Two steps of no length compile the kernel, and allocate both buffers of positions.
		s.advance(q, 0, 0)
		s.advance(q, 0, 0)
	}
	record(q, film, s.pos, 0)
	return r.Loop(0, o.Steps, func(step int) error {
		if o.integrator == "leapfrog" {
			s.leapfrog(q, T(o.dt), step == 0, step == o.Steps-1)
		} else {
			s.advance(q, T(o.dt), T(o.dt))
		}
		record(q, film, s.pos, step+1)
		return nil
	})
}

// bodies fetches the bodies as they are now.
func (s *system[T]) bodies(q *celerity.Queue) ([]body, error) {
	pos, err := celerity.Fence(q, s.pos).Wait()
	if err != nil {
		return nil, err
	}
	vel, err := celerity.Fence(q, s.vel).Wait()
	if err != nil {
		return nil, err
	}
	bodies := make([]body, len(pos))
	for i, p := range pos {
		bodies[i] = body{float64(p.Mass), widen(p.X, p.Y, p.Z), widen(vel[i].X, vel[i].Y, vel[i].Z)}
	}
	return bodies, nil
}

func widen[T float](x, y, z T) vector[float64] {
	return vector[float64]{float64(x), float64(y), float64(z)}
}

// digits prints an energy in any units legibly.
func digits(v float64) string {
	if size := math.Abs(v); size < 1e-5 || size >= 1e6 {
		return fmt.Sprintf("%.8e", v)
	}
	return fmt.Sprintf("%.9f", v)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
