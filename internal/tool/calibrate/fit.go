package calibrate

import (
	"context"
	"math"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/simulator"
)

// A figure is a number of the model, and the experiment that it decides most.
type figure struct {
	key   string // in a machine file
	value *float64
	// rate is set if a greater value makes the experiment shorter.
	rate bool
	experiment
	// less, unless it is zero, is an experiment whose time is taken off.
	less   experiment
	source string
}

// times holds the seconds of one step of each experiment.
type times map[experiment]float64

// predict returns the simulated seconds of a step. Simulating two lengths of the
// loop takes its start, and the barrier at its end, out of that.
func predict(ctx context.Context, m *machine.Model, e experiment) (float64, error) {
	const steps = 48       // more than it takes for a replay to start
	if e.onlySchedules() { // its ranks need not exist
		large := *m
		large.Node.Devices, large.Local, m = e.Ranks, guessLink(), &large
	}
	var seconds [2]float64
	for i := range seconds {
		request := &simulator.Request{Machine: m, Devices: e.Ranks, DevicesPerRank: 1}
		err := celerity.Run(request.Context(ctx), func(q *celerity.Queue) error {
			step := e.prepare(q)
			_, err := timed(q, step, 2)
			if err == nil {
				_, err = timed(q, step, (i+1)*steps)
			}
			return err
		}, e.options()...)
		if err != nil {
			return 0, err
		}
		seconds[i] = request.Result.Timed()
		if e.onlySchedules() {
			seconds[i] = request.Result.SchedulerSeconds / float64(e.Ranks)
		}
	}
	return (seconds[1] - seconds[0]) / steps, nil
}

// excess returns by what share of the measured time the prediction is too long.
func (f *figure) excess(ctx context.Context, m *machine.Model, measured times) (float64, error) {
	predicted, err := predict(ctx, m, f.experiment)
	excess := predicted - measured[f.experiment]
	if f.less.Kind != "" && err == nil {
		predicted, err = predict(ctx, m, f.less)
		excess -= predicted - measured[f.less]
	}
	return excess / measured[f.experiment], err
}

const (
	sweeps    = 3
	tolerance = 0.005
	// A cost grows by at most this factor in a sweep, even if it then does not fit.
	reach = 1e6
)

// fit moves each figure in turn until the simulator gives its experiment the
// measured time. Asking the simulator keeps the figures true to what it does with them.
func fit(ctx context.Context, m *machine.Model, figures []figure, measured times) error {
	for range sweeps {
		for i := range figures {
			if err := figures[i].solve(ctx, m, measured); err != nil {
				return err
			}
		}
	}
	return nil
}

// solve works on the cost, which is the value or its inverse. The time is nearly
// linear in that, so it brackets the answer and then interpolates.
func (f *figure) solve(ctx context.Context, m *machine.Model, measured times) (err error) {
	invert := func(v float64) float64 {
		if f.rate {
			return 1 / v
		}
		return v
	}
	type trial struct{ cost, excess float64 }
	try := func(cost float64) (t trial) {
		*f.value, t.cost = invert(cost), cost
		if err == nil {
			t.excess, err = f.excess(ctx, m, measured)
		}
		return t
	}
	start := try(invert(*f.value))
	a, b := start, start
	for factor := math.Pow(8, -math.Copysign(1, a.excess)); math.Abs(b.excess) > tolerance && a.excess*b.excess > 0; {
		a, b = b, try(b.cost*factor)
		// Other figures may leave this one nothing to explain.
		if factor < 1 && a.excess-b.excess < tolerance {
			*f.value = invert(a.cost)
			return err
		} else if b.cost > reach*start.cost {
			return err
		}
	}
	for i := 0; i < 12 && math.Abs(b.excess) > tolerance && a.excess*b.excess < 0; i++ {
		next := try(b.cost - b.excess*(b.cost-a.cost)/(b.excess-a.excess))
		if next.excess*b.excess < 0 {
			a = b
		} else {
			a.excess /= 2
		}
		b = next
	}
	return err
}
