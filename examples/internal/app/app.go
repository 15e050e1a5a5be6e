// Package app holds what the example programs share: their common flags, the
// timed loop with its progress bar, the summary, frames, checkpoints, and safe output files.
//
// An [App] belongs to the process, and is read-only once its flags are parsed.
// A [Run] belongs to one rank, of which a process may have several.
//
//	a := app.New("heat", "Diffuses heat through a plate.", 100, "the final field, as `FILE.npy`")
//	size := a.Flags.Int("size", 64, "cells a side")
//	a.Main(func(q *celerity.Queue, r *app.Run) error {
//		... // set up, and submit each kernel of the loop once
//		return r.Loop(0, a.Steps, func(step int) error { ... })
//	})
package app

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/celerity-go/celerity/celerity"
)

// An App is a command-line program.
type App struct {
	// Flags takes the program's own flags.
	Flags *flag.FlagSet
	// Steps and Out are the values of -steps and -out.
	Steps int
	Out   string
	// ArrayOut says that -out goes to [Run.SaveArray]. Ranks write their parts of that
	// file in place, so it cannot be a pipe or a device.
	ArrayOut bool
	// Resume and Replace are the values of -resume and -replace; see [App.CheckpointFlags].
	Resume, Replace bool
	// Options, if set, returns the options of the run that follow from the flags.
	Options func() []celerity.Option

	about       string
	json        bool
	frames      frameFlags
	checkpoints checkpointFlags
	outputs     []string // names of the flags that name an output file
}

// New returns a program with the flags -steps, -out and -json. The arguments
// are its name, a sentence for -h, the default of -steps, and the help of -out.
func New(name, about string, steps int, out string) *App {
	a := &App{Flags: flag.NewFlagSet(name, flag.ContinueOnError), about: about}
	a.Flags.SetOutput(io.Discard) // every process parses, but only one may print
	a.Flags.IntVar(&a.Steps, "steps", steps, "run `N` steps")
	a.Flags.BoolVar(&a.json, "json", false, "print the summary as one line of JSON")
	a.OutputVar(&a.Out, "out", out)
	return a
}

// OutputVar defines a flag that names a file to write. A file that cannot be
// written is reported before the run, not after it.
func (a *App) OutputVar(path *string, name, usage string) {
	a.Flags.StringVar(path, name, "", usage)
	a.outputs = append(a.outputs, name)
}

// Given reports whether the command line sets a flag.
func (a *App) Given(name string) (given bool) {
	a.Flags.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

// Main parses the command line, runs program once a rank, prints the summary
// and exits. Mistakes are returned from inside the job, which reports them once
// however many ranks it has.
func (a *App) Main(program func(*celerity.Queue, *Run) error, opts ...celerity.Option) {
	flagErr := a.parse(os.Args[1:])
	if flagErr == nil && a.Options != nil {
		opts = append(opts, a.Options()...)
	}
	celerity.Main(func(q *celerity.Queue) error {
		r := &Run{app: a, q: q}
		switch {
		case errors.Is(flagErr, flag.ErrHelp):
			if r.speaks() {
				a.printHelp()
			}
			return nil
		case flagErr != nil:
			return flagErr
		}
		return r.run(program)
	}, opts...)
}

func (a *App) parse(args []string) error {
	if err := a.Flags.Parse(args); err != nil {
		return fmt.Errorf("%w (-h lists the flags)", err)
	}
	if a.Flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q (-h lists the flags)", a.Flags.Arg(0))
	}
	if a.Steps < 0 {
		return fmt.Errorf("-steps %d is negative", a.Steps)
	}
	return cmp.Or(a.frames.check(), a.checkCheckpointFlags())
}

func (a *App) printHelp() {
	fmt.Printf("Usage: %s [flags]\n\n%s\n\n", a.Flags.Name(), a.about)
	a.Flags.SetOutput(os.Stdout)
	a.Flags.PrintDefaults()
}
