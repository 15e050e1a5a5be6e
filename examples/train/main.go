// Train fits a tower of dense layers by gradient descent, under four kinds of
// parallelism. The network is in tower.go and kernels.go, and layout.go has all
// that the kinds differ in.
//
//	CELERITY_RANKS=8 go run ./examples/train -parallel tp+pp+dp -explain
package main

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/grid"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// pipelineMemory is the budget of a pipeline that is given none.
const pipelineMemory = 1 << 30

type options struct {
	*app.App
	layers, width, batch, microBatches int
	shards, tensor, stages             int
	parallel, schedule                 string
	memory                             int
	rate                               float64
	explain                            bool
}

func main() {
	o := options{App: app.New("train", "Trains a tower of dense layers on a seeded regression problem.", 20,
		"write the weights to `FILE.npy`, by layer, input and output")}
	o.ArrayOut, o.Options = true, o.runOptions
	f := o.Flags
	f.IntVar(&o.layers, "layers", 4, "stack `N` layers")
	f.IntVar(&o.width, "width", 256, "give each layer `N` inputs and outputs")
	f.IntVar(&o.batch, "batch", 2048, "take `N` samples in each step")
	f.IntVar(&o.microBatches, "micro-batches", 0, "take them in `N` equal parts (default 1, or two for each stage of a pipeline)")
	f.Float64Var(&o.rate, "rate", 1, "the learning `RATE`")
	f.StringVar(&o.parallel, "parallel", "dp", "the `KIND` of parallelism: dp, fsdp, fsdp+dp or tp+pp+dp")
	f.IntVar(&o.shards, "shards", 0, "under fsdp+dp, share each copy of the weights among `N` devices (default up to 8)")
	f.IntVar(&o.tensor, "tensor", 2, "under tp+pp+dp, share each layer among `N` devices")
	f.IntVar(&o.stages, "stages", 2, "under tp+pp+dp, cut the tower into `N` stages")
	f.StringVar(&o.schedule, "schedule", "", "serial, overlap or partitioned (default CELERITY_SCHEDULE, or partitioned)")
	f.IntVar(&o.memory, "memory", 0, "keep a device's activations within `BYTES` (default those of one micro-batch; in a pipeline, up to 1 GiB)")
	f.BoolVar(&o.explain, "explain", false, "print the plan and its predicted costs on standard error")
	o.Main(o.run)
}

func (o *options) runOptions() (opts []celerity.Option) {
	if o.schedule != "" {
		opts = append(opts, celerity.WithSchedule(o.schedule))
	}
	if o.memory > 0 {
		opts = append(opts, celerity.WithMemoryBudget(o.memory))
	} else if o.parallel == "tp+pp+dp" {
		opts = append(opts, celerity.WithMemoryBudget(pipelineMemory))
	}
	if o.explain {
		opts = append(opts, celerity.WithExplanation(os.Stderr))
	}
	return opts
}

func (o *options) check() error {
	for _, f := range []struct {
		name        string
		value, most int
	}{
		{"layers", o.layers, 1 << 16}, {"width", o.width, 1 << 20}, {"batch", o.batch, 1 << 24}, {"micro-batches", o.microBatches, 1 << 24},
		{"shards", o.shards, 1 << 15}, {"tensor", o.tensor, 1 << 15}, {"stages", o.stages, 1 << 15}, {"memory", o.memory, math.MaxInt},
	} {
		if o.Given(f.name) && (f.value < 1 || f.value > f.most) {
			return fmt.Errorf("-%s %d must lie between 1 and %d", f.name, f.value, f.most)
		}
	}
	switch {
	case !(o.rate >= 0) || math.IsInf(o.rate, 0):
		return fmt.Errorf("-rate %g must be finite and not negative", o.rate)
	case o.Given("shards") && o.parallel != "fsdp+dp":
		return errors.New("-shards is for -parallel fsdp+dp")
	case (o.Given("tensor") || o.Given("stages")) && o.parallel != "tp+pp+dp":
		return errors.New("-tensor and -stages are for -parallel tp+pp+dp")
	}
	return nil
}

func (o *options) run(q *celerity.Queue, r *app.Run) error {
	if err := o.check(); err != nil {
		return err
	}
	l, err := o.arrange(q.AllDevices())
	if err != nil {
		return err
	}
	if least := l.leastMemory(); o.Given("memory") && o.memory < least {
		return fmt.Errorf("-memory %d does not hold one micro-batch: the least that would do is %d, or take more -micro-batches", o.memory, least)
	}
	t := newTower(q, l)
	start, err := o.loss(q, t)
	if err != nil {
		return err
	}
	t.step(0) // compiles the kernels, and shows the runtime where their results go
	if err := r.Loop(0, o.Steps, func(int) error { t.step(o.rate); return nil }); err != nil {
		return err
	}
	end, err := o.loss(q, t)
	if err != nil {
		return err
	}
	r.Set("loss_start", start)
	r.Set("loss_end", end)
	r.Say("Its mesh was %d × %d × %d: stages, data, tensor.", l.stages, l.data, l.tensor)
	if !q.DryRun() {
		r.Say("The mean squared error went from %.6g to %.6g.", start, end)
		if !(end <= start) {
			r.Warn("the loss has not fallen: try a lower -rate")
		}
	}
	if o.Out != "" {
		r.SaveArray(allWeights(t))
	}
	return nil
}

// loss returns NaN where no kernel runs.
func (o *options) loss(q *celerity.Queue, t *tower) (float64, error) {
	if q.DryRun() {
		return math.NaN(), nil
	}
	return t.loss()
}

func allWeights(t *tower) buffer.Buffer3[float32] {
	all := buffer.New3[float32](t.q, t.layers, t.width, t.width).Named("all weights")
	firstCopy := rm.Transient(rm.Axes(rm.Between(0, 1), rm.Along(1), rm.Along(2)))
	for layer, w := range t.weights {
		celerity.For3(t.q, grid.Size(t.layers, t.width, t.width).With(0, layer, layer+1), stack{w.Read(firstCopy), all.Overwrite(rm.OneToOne())})
	}
	return all
}
