package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/tool/scaling"
	"github.com/celerity-go/celerity/internal/tool/study"
)

type simulateFlags struct {
	plan                        study.Plan
	machine, gpus, out, kernels string
	perRank                     int
	with                        []string
	show                        bool
}

func simulateCommand() *cobra.Command {
	var f simulateFlags
	command := &cobra.Command{
		Use:   "simulate -machine NAME -gpus 4,8,...,128 -out DIR [flags] -- PROGRAM ARGS...",
		Short: "Predict the scaling of a program on a cluster",
		Long: `Simulate feeds a program's tasks through the real scheduler of every rank, and
plays the instructions on a modelled machine. No kernel runs and no buffer is
allocated. It times what scale would, and writes scaling.csv, scaling.png,
details.csv and nics.csv to DIR. See docs/simulator.md.`,
		Example: `  celerity simulate -machine leonardo -gpus 4,8,...,128 -out big -- ./heat -size 16384
  celerity simulate -machine leonardo -gpus 32 -out why -trace -with CELERITY_OVERLAP=off -- ./heat
  celerity simulate -machine leonardo -show > mine.toml`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.machine, "machine", "", "a machine `FILE`, or one of "+strings.Join(machinefile.Names(), ", "))
	flags.StringVar(&f.gpus, "gpus", "", "the numbers of devices: a `LIST` such as 1,2,4 or 4,8,...,128")
	flags.StringVar(&f.out, "out", "", "write the results to `DIR`")
	flags.IntVar(&f.perRank, "gpus-per-rank", 0, "give each rank this many devices (default CELERITY_DEVICES, or 1)")
	flags.BoolVar(&f.plan.Weak, "weak", false, "weak scaling: formulas such as {1000*n} in the arguments grow with the GPUs")
	flags.StringArrayVar(&f.with, "with", nil, "add a series with these `SETTINGS`, such as CELERITY_OVERLAP=off; may be repeated")
	flags.StringVar(&f.kernels, "kernels", "", "take the kernels' costs from the `TRACE` of a real run of the same problem")
	flags.StringVar(&f.plan.Recorded, "recorded", "", "take the results of fences from the `FILE` that CELERITY_RECORD wrote")
	flags.BoolVar(&f.plan.Traced, "trace", false, "write a timeline of each point, for celerity report")
	flags.StringVar(&f.plan.Title, "title", "", "the picture's title (default the command and the machine)")
	flags.BoolVar(&f.show, "show", false, "only print the machine's file")
	return command
}

func (f *simulateFlags) run(command *cobra.Command, args []string) (err error) {
	if f.machine == "" {
		return fmt.Errorf("-machine is missing: give a file from `celerity calibrate`, or one of %s", strings.Join(machinefile.Names(), ", "))
	}
	f.plan.Machine, err = machinefile.Load(f.machine)
	if err != nil {
		return fmt.Errorf("-machine: %w", err)
	}
	if f.show {
		text, err := machinefile.Text(f.machine)
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	}
	if err := programAfterDashes(command, args); err != nil {
		return err
	}
	if command.Flags().Changed("gpus-per-rank") {
		if f.perRank < 1 {
			return fmt.Errorf("-gpus-per-rank %d is not positive", f.perRank)
		}
		f.plan.Settings = []string{fmt.Sprint("CELERITY_DEVICES=", f.perRank)}
	}
	if err := f.complete(args); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	points, failure := f.plan.Run(ctx, f.out, func(p study.Point) {
		fmt.Fprintf(os.Stderr, "%s on %d: %.4g simulated seconds\n", f.plan.SeriesName(p.Series), p.Devices, p.Timed())
	})
	if len(points) == 0 {
		return failure
	}
	if err := f.plan.Print(os.Stdout, points); err != nil {
		return err
	}
	fmt.Printf("Wrote %s, %s, %s and %s to %s.\n", scaling.TableFile, scaling.PictureFile, study.DetailsFile, study.NICsFile, f.out)
	return failure
}

// complete checks the flags, and fills in the rest of the plan.
func (f *simulateFlags) complete(program []string) (err error) {
	p := &f.plan
	switch {
	case f.gpus == "":
		return errors.New("-gpus is missing: give a list such as 4,8,...,128")
	case f.out == "":
		return errors.New("-out is missing: give a folder for the results")
	case p.Weak && !scaling.HasFormula(program):
		return errors.New("-weak needs a formula in the program's arguments, such as {1000*n}")
	case p.Weak && (f.kernels != "" || p.Recorded != ""):
		return errors.New("-weak changes the problem, and -kernels and -recorded hold for only one")
	}
	p.Counts, err = scaling.ParseCounts(f.gpus)
	if err != nil {
		return fmt.Errorf("-gpus: %w", err)
	}
	for _, with := range f.with {
		settings := strings.Fields(with)
		for _, s := range settings {
			if !strings.HasPrefix(s, "CELERITY_") || !strings.Contains(s, "=") {
				return fmt.Errorf("-with: %q is not a setting such as CELERITY_OVERLAP=off", s)
			}
		}
		if len(settings) == 0 {
			return errors.New("-with needs a setting such as CELERITY_OVERLAP=off")
		}
		p.Variants = append(p.Variants, settings)
	}
	if f.kernels != "" {
		p.Kernels, err = study.Measured(f.kernels)
		if err != nil {
			return fmt.Errorf("-kernels: %w", err)
		}
	}
	if p.Recorded != "" {
		p.Recorded, err = filepath.Abs(p.Recorded)
		if err != nil {
			return err
		}
	}
	p.Command = program
	_, err = exec.LookPath(program[0])
	return err
}
