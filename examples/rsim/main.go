// Rsim finds how sound dies away in a room, by time-resolved radiosity.
//
// The walls are cut into patches that reflect diffusely. formfactor.go finds how
// much sound goes from each patch to each other one, and how long it takes.
// radiosity.go follows one impulse through the room, step by step. decay.go
// turns what the receiver hears into a reverberation time.
//
//	go run ./examples/rsim -mesh room.obj -absorption 0.15 -plot decay.png
package main

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
)

func main() {
	a := app.New("rsim", "Finds how sound dies away in a room.", 0, "the receiver's response, as `FILE.csv`")
	o, plotPath := defaults(), ""
	o.define(a.Flags)
	a.OutputVar(&plotPath, "plot", "a picture of the decay, as `FILE.png`")
	var percent atomic.Int64 // of the scene, which any rank of the process may be working out
	load := sync.OnceValues(func() (*scene, error) {
		o.steps, o.dtGiven = a.Steps, a.Given("dt")
		return newScene(o, func(share float64) { percent.Store(int64(100 * share)) })
	})
	a.Main(func(q *celerity.Queue, r *app.Run) error {
		end := r.ShowProgress("setting up the room", 100, &percent)
		s, err := load()
		end()
		if err != nil {
			return err
		}
		r.Set("patches", len(s.room.Patches))
		response, err := simulate(q, r, s)
		if err != nil {
			return err
		}
		d := report(r, s, response)
		return errors.Join(r.WriteFile(a.Out, d.writeCSV), r.WriteFile(plotPath, d.writePlot))
	})
}

func simulate(q *celerity.Queue, r *app.Run, s *scene) ([]float64, error) {
	if s.isCoarse() {
		r.Warn("sound takes only %.2g steps from wall to wall, so rt60 will be too long: lower -dt, or check -scale", s.meanFreePath/s.stride())
	}
	f, escaping := newField(q, s)
	leak, err := escaping.Wait()
	if err != nil && !errors.Is(err, celerity.ErrDryRun) {
		return nil, err
	}
	if leak > 1e-5 {
		r.Warn("the mesh is open: %.3g%% of the energy leaks out at each reflection", 100*leak)
	}
	r.Set("leak", leak)
	if err := r.Loop(0, s.steps, func(t int) error { f.advance(q, t); return nil }); err != nil {
		return nil, err
	}
	return f.response(q, s.room, s.source, s.receiver, s.stride())
}

// newField returns the field before its first step, and the share of reflected sound that leaks out.
func newField(q *celerity.Queue, s *scene) (field, *celerity.Future[float64]) {
	links, leak := linkPatches(q, s.room, s.stride())
	f := field{
		links:       links,
		impulse:     buffer.From1(q, impulse(s.room, s.source, s.stride())).Named("impulse"),
		history:     buffer.New2[float32](q, 1, len(s.room.Patches)),
		reflectance: float32(1 - s.absorption),
	}
	f.advance(q, 0) // a rehearsal, which keeps a GPU's compiler off the clock
	f.history.Free()
	f.history = newHistory(q, s.steps, len(s.room.Patches))
	return f, leak
}

func report(r *app.Run, s *scene, response []float64) decay {
	d := decay{dt: s.dt, response: response, levels: schroeder(response)}
	r.Say("The room has %.4g m² of surface in %d patches. The source is at %s and the receiver at %s.",
		s.room.Area(), len(s.room.Patches), format(s.source), format(s.receiver))
	if s.dt < defaults().dt {
		r.Say("Sound travels %.3g m from wall to wall, and a step is %g s.", s.meanFreePath, s.dt)
	}
	fit, err := fitDecay(response, s.dt)
	if err != nil {
		r.Warn("there is no reverberation time: %v", err)
		r.Set("rt60", math.NaN())
		return d
	}
	d.fit = &fit
	r.Set("rt60", fit.rt60())
	r.Say("The reverberation time is %.3f s.", fit.rt60())
	return d
}
