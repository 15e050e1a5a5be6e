package calibrate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// An order is what one launch of the probe has to measure.
type order struct {
	Experiments []experiment
	Threads     int  // 0 leaves it to the runtime
	InProcess   bool // there is no launcher
	Passes      int
}

// A finding is the answer to an order.
type finding struct {
	Backend string
	Devices int       // that a rank has unless told otherwise
	Seconds []float64 // for one step of each experiment
}

const (
	sampleTime     = 10 * time.Millisecond
	samplesPerPass = 3
)

// Serve carries out an order, which is JSON, and has rank 0 write the finding.
// A machine's speed drifts, so it passes over the whole list several times.
func Serve(ctx context.Context, orderText string, w io.Writer) error {
	var o order
	if err := json.Unmarshal([]byte(orderText), &o); err != nil {
		return err
	}
	var f finding
	speaks := false
	err := celerity.Run(ctx, func(q *celerity.Queue) error {
		f.Backend, f.Devices, speaks = q.Backend(), q.Devices(), q.Rank() == 0
		return nil
	})
	samples, steps := make([][]float64, len(o.Experiments)), make([]int, len(o.Experiments))
	for pass := 0; pass < o.Passes; pass++ {
		for i := 0; i < len(samples) && err == nil; i++ {
			var more []float64
			more, steps[i], err = o.sample(ctx, o.Experiments[i], steps[i])
			samples[i] = append(samples[i], more...)
		}
	}
	if !speaks {
		return nil // rank 0 has the same error
	} else if err != nil {
		return err
	}
	for _, s := range samples {
		slices.Sort(s)
		// A long run meets the machine's hiccups too, so this is a mean, but for the extremes.
		sum := 0.0
		for _, seconds := range s[1 : len(s)-1] {
			sum += seconds
		}
		f.Seconds = append(f.Seconds, sum/float64(len(s)-2))
	}
	return json.NewEncoder(w).Encode(f)
}

// sample times loops of so many steps. With 0 it finds out how many fill sampleTime.
func (o *order) sample(ctx context.Context, e experiment, known int) (seconds []float64, chosen int, err error) {
	options := e.options()
	if o.Threads > 0 {
		options = append(options, celerity.WithThreads(o.Threads))
	}
	if e.onlySchedules() {
		options = append(options, celerity.WithDryRun(e.Ranks))
	} else if o.InProcess {
		options = append(options, celerity.WithRanks(e.Ranks))
	}
	err = celerity.Run(ctx, func(q *celerity.Queue) (err error) {
		if q.Ranks() != e.Ranks {
			return fmt.Errorf("the launcher has started %d ranks in place of %d", q.Ranks(), e.Ranks)
		}
		step, steps := e.prepare(q), known
		_, err = timed(q, step, 2)
		if steps == 0 && err == nil {
			steps, err = stepsToFill(q, step)
		}
		for i := 0; i < samplesPerPass && err == nil; i++ {
			var took time.Duration
			took, err = timed(q, step, steps)
			if q.Rank() == 0 {
				seconds = append(seconds, took.Seconds()/float64(steps))
			}
		}
		if q.Rank() == 0 || !o.InProcess {
			chosen = steps
		}
		return err
	}, options...)
	return seconds, chosen, err
}

func timed(q *celerity.Queue, step func(), steps int) (time.Duration, error) {
	start := time.Now()
	for range steps {
		step()
	}
	err := q.Barrier()
	return time.Since(start), err
}

func stepsToFill(q *celerity.Queue, step func()) (int, error) {
	for steps := 2; ; steps *= 2 {
		took, err := timed(q, step, steps)
		seconds := took.Seconds()
		if err == nil && !q.DryRun() { // all ranks go by the clock of one
			agreed := buffer.NewScalar[float64](q)
			celerity.HostOnce(q, announce{agreed.Write(), seconds})
			seconds, err = celerity.FenceValue(q, agreed).Wait()
		}
		if err != nil || seconds >= sampleTime.Seconds() {
			return steps, err
		}
	}
}
