// Bench runs the examples beside hand-tuned C and MPI, and prints the ratios.
//
//	go run ./bench [-runs N] [-list] [-off] [names]
//
// A name picks the line of that name, or a group: nbody is nbody/1 and nbody/2.
// The sides of a line are run in turn, under mpirun and with one thread a rank,
// so that a change in the machine's load meets them alike. The lines are listed
// in lines.go. It needs mpicc and mpirun, and for slow-link root and iproute2.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
)

func main() {
	runs := flag.Int("runs", 5, "run each side `N` times")
	list := flag.Bool("list", false, "list the lines, and run nothing")
	off := flag.Bool("off", false, "compare each line with itself, without tiling and balancing")
	flag.Parse()
	chosen, err := choose(lines(), flag.Args())
	if *off {
		for i, l := range chosen {
			chosen[i] = againstOff(l)
		}
		chosen = slices.DeleteFunc(chosen, func(l line) bool { return l.sides == nil })
	}
	switch {
	case err != nil:
	case *runs < 1:
		err = errors.New("-runs must be at least 1")
	case *list:
		printCommands(os.Stdout, chosen)
	default:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		err = benchmark(ctx, os.Stdout, chosen, *runs)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(all []line, names []string) ([]line, error) {
	if len(names) == 0 {
		return all, nil
	}
	var chosen []line
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(all), func(l line) bool { return !strings.HasPrefix(l.name+"/", name+"/") })
		if len(matches) == 0 {
			return nil, fmt.Errorf("there is no line named %q; -list shows them", name)
		}
		chosen = append(chosen, matches...)
	}
	return chosen, nil
}

func benchmark(ctx context.Context, w io.Writer, chosen []line, runs int) error {
	shop, err := newWorkshop(ctx)
	if err != nil {
		return err
	}
	defer shop.close()
	for _, l := range chosen {
		for _, s := range l.sides {
			err := shop.build(ctx, s.program)
			if _, skipped := errors.AsType[unavailable](err); err != nil && !skipped {
				return err
			}
		}
	}
	printHeader(ctx, w, runs)
	ran := 0
	for _, l := range chosen {
		samples, err := shop.measure(ctx, l, runs)
		if _, ok := errors.AsType[unavailable](err); ok {
			printNote(w, l.name, "NOT RUN: "+err.Error())
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		printLine(w, l, samples)
		ran++
		if l.haloBits > 0 {
			printNote(w, "", fmt.Sprintf("the slow link had %.1f Mbit/s", shop.slowRate/1e6))
		}
	}
	if ran == 0 {
		return errors.New("no line could be run")
	}
	return nil
}
