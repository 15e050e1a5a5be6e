package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/tool/scaling"
	"github.com/celerity-go/celerity/internal/tool/tune"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

type tuneFlags struct {
	plan                          tune.Plan
	ranks, out, machine, launcher string
	fromKiB, toKiB                int
}

func tuneCommand() *cobra.Command {
	var f tuneFlags
	command := &cobra.Command{
		Use:   "tune -ranks 2,4,...,64 -out DIR [flags]",
		Short: "Learn which algorithm is fastest for each collective",
		Long: `Tune times every candidate for all-gather, reduce-scatter and all-reduce, or
simulates them on a machine. It writes a model for CELERITY_DISPATCHER, the
timings and a picture of the winners to DIR. It builds a probe, so run it in a
module that uses Celerity. See docs/collectives.md.`,
		Example: `  celerity tune -ranks 2,4,...,64 -tags mpi,cuda -launcher srun -out tuned
  celerity tune -ranks 4,8,...,2048 -machine frontier -from-kib 1024 -to-kib 1048576 -out tuned`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.ranks, "ranks", "", "the numbers of ranks: a `LIST` such as 2,3,4 or 4,8,...,128")
	flags.StringVar(&f.out, "out", "", "write the results to `DIR`")
	flags.IntVar(&f.fromKiB, "from-kib", 1, "the smallest size of the whole vector; sizes double from there")
	flags.IntVar(&f.toKiB, "to-kib", 64<<10, "the largest size")
	flags.IntVar(&f.plan.Repeats, "repeats", 3, "measure this many times, and take the median")
	flags.StringVar(&f.plan.Tags, "tags", "", "the probe's build `TAGS`, such as mpi,cuda (default mpi, if there is a launcher)")
	flags.StringVar(&f.launcher, "launcher", "", "a `COMMAND` that takes -n RANKS, or none for ranks in one process (default mpirun; srun under Slurm)")
	flags.StringVar(&f.machine, "machine", "", "simulate this `MACHINE` instead of measuring")
	flags.IntVar(&f.plan.DevicesPerRank, "gpus-per-rank", 1, "with -machine, the devices of each rank")
	return command
}

func (f *tuneFlags) run(*cobra.Command, []string) error {
	origin, err := f.complete()
	if err == nil {
		err = os.MkdirAll(f.out, 0o777)
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	timings, failure := f.plan.Run(ctx, f.out, os.Stderr)
	if len(timings) == 0 {
		return failure
	}
	if err := tune.Write(f.out, timings, origin, os.Stdout); err != nil {
		return errors.Join(failure, err)
	}
	fmt.Printf("Wrote %s and %s to %s. To use the model, set CELERITY_DISPATCHER=%s.\n", tune.TableFile, tune.PictureFile, f.out, filepath.Join(f.out, tune.ModelFile))
	return failure
}

// complete checks the flags, and fills in the rest of the plan.
func (f *tuneFlags) complete() (origin collective.Origin, err error) {
	p := &f.plan
	switch {
	case f.ranks == "":
		return origin, errors.New("-ranks is missing: give a list such as 2,4,...,64")
	case f.out == "":
		return origin, errors.New("-out is missing: give a folder for the results")
	case f.fromKiB < 1 || f.toKiB < f.fromKiB || f.toKiB > 1<<30:
		return origin, errors.New("-from-kib must be positive, and -to-kib between that and 2^30")
	case p.Repeats < 1 || p.DevicesPerRank < 1:
		return origin, errors.New("-repeats and -gpus-per-rank must be positive")
	case f.machine == "" && p.DevicesPerRank > 1:
		return origin, errors.New("-gpus-per-rank needs -machine; a real rank takes its devices from CELERITY_DEVICES")
	case f.machine != "" && f.launcher != "":
		return origin, errors.New("-machine simulates, and needs no -launcher")
	}
	p.Counts, err = scaling.ParseCounts(f.ranks)
	if err != nil {
		return origin, fmt.Errorf("-ranks: %w", err)
	} else if slices.Min(p.Counts) < 2 {
		return origin, errors.New("-ranks: a collective needs at least 2")
	}
	for kib := f.fromKiB; kib <= f.toKiB; kib *= 2 {
		p.Sizes = append(p.Sizes, kib<<10)
	}
	if f.machine != "" {
		p.Machine, err = machinefile.Load(f.machine)
		if err != nil {
			return origin, fmt.Errorf("-machine: %w", err)
		}
		return collective.Origin{Machine: p.Machine.Name, Simulated: true}, nil
	}
	p.Launcher, err = launcherFlag(f.launcher)
	if err != nil {
		return origin, err
	}
	if p.Launcher != nil {
		p.Tags = cmp.Or(p.Tags, "mpi")
	}
	origin.Machine, err = os.Hostname()
	return origin, err
}
