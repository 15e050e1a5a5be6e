// Kernels times kernels of the kinds that simulation codes have, each beside the same
// loops in plain C, on one thread.
//
//	go run ./bench/kernels [-runs N] [-shrink N] [-flags FLAGS] [names]
//
// The kernels are written as a scientist would write them, with no thought of the
// compiler. Their twins are in the folder twins, and are compiled by $CC for this machine.
// Each pair must give the same answer before it is timed.
package main

//go:generate go tool celerity gen

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/celerity-go/celerity/backend/cpu"
	"github.com/celerity-go/celerity/celerity"
)

// A pair is a kernel and its twin, which is the C function of the same name.
type pair struct {
	name, what string
	// setUp makes the arrays, and returns what submits one step.
	setUp func(t *trial) (step func())
}

func pairs() []pair {
	return slices.Concat(narrow, irregular, structs, loops, stencils, streams, science, grids, images, algebra)
}

type options struct {
	runs, shrink int
	flags        string
	round        time.Duration // how long one side runs at a time
}

func main() {
	o := options{round: 25 * time.Millisecond}
	flag.IntVar(&o.runs, "runs", 9, "time each side `N` times")
	flag.IntVar(&o.shrink, "shrink", 1, "make the arrays `N` times smaller; at 64 they fit a core's cache")
	flag.StringVar(&o.flags, "flags", "-O3 -march=native", "compile the C with these `FLAGS`")
	flag.Parse()
	if err := o.compare(os.Stdout, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "kernels:", err)
		os.Exit(1)
	}
}

func choose(names []string) (chosen []pair, err error) {
	all := pairs()
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(p pair) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no kernel named %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// compare prints the table.
func (o options) compare(w io.Writer, names []string) error {
	if o.runs < 1 || o.shrink < 1 {
		return fmt.Errorf("-runs %d and -shrink %d must be at least 1", o.runs, o.shrink)
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	twins, err := compileTwins(o.flags)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%d lanes, against %s. Speed is C's time over ours: the median of %d rounds, and their range.\n\n", cpu.Lanes(), o.flags, o.runs)
	fmt.Fprintf(w, "%-14s %9s %9s %6s\n", "", "C, µs", "ours, µs", "speed")
	logs, slowest, least := 0.0, "", math.Inf(1)
	for _, p := range chosen {
		var times timings
		err := celerity.Run(context.Background(), func(q *celerity.Queue) (err error) {
			times, err = o.measure(q, p, twins)
			return err
		}, celerity.WithRanks(1), celerity.WithDevices(1), celerity.WithThreads(1))
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		speed := median(times.speeds)
		fmt.Fprintf(w, "%-14s %9.1f %9.1f %6.2f  %.2f–%.2f  %s\n",
			p.name, 1e6*median(times.twin), 1e6*median(times.ours), speed, slices.Min(times.speeds), slices.Max(times.speeds), p.what)
		logs += math.Log(speed)
		if speed < least {
			slowest, least = p.name, speed
		}
	}
	_, err = fmt.Fprintf(w, "\nThe geometric mean of %d is %.2f. The slowest is %s, at %.2f.\n", len(chosen), math.Exp(logs/float64(len(chosen))), slowest, least)
	return err
}

// timings holds, for each round, the seconds that a step took on each side, and their ratio.
type timings struct{ twin, ours, speeds []float64 }

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

// measure checks that a pair agrees, and then runs its sides in turn.
func (o options) measure(q *celerity.Queue, p pair, twins library) (times timings, err error) {
	t := newTrial(q, o.shrink)
	defer t.free()
	step := p.setUp(t)
	twin, err := twins.find(p.name, t.args)
	if err != nil {
		return times, err
	}
	step()
	twin()
	if err := t.agree(); err != nil {
		return times, err
	}
	timed := func(steps int, run func()) float64 {
		start := time.Now()
		for range steps {
			run()
		}
		err = q.Barrier()
		return time.Since(start).Seconds() / float64(steps)
	}
	steps := int(o.round.Seconds()/timed(1, twin)) + 1
	for round := 0; round < o.runs && err == nil; round++ {
		theirs, ours := timed(steps, twin), timed(steps, step)
		times = timings{append(times.twin, theirs), append(times.ours, ours), append(times.speeds, theirs/ours)}
	}
	return times, err
}
