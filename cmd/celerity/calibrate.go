package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/tool/calibrate/plan"
)

type calibrateFlags struct {
	plan                               plan.Plan
	out, tags, from, launcher, network string
}

func calibrateCommand() *cobra.Command {
	var f calibrateFlags
	command := &cobra.Command{
		Use:   "calibrate -out FILE [flags]",
		Short: "Measure this machine, and write a machine file for simulate",
		Long: `Calibrate times small kernels and messages, and finds the figures with which the
simulator predicts those times. It builds a probe, so run it in a module that uses
Celerity, on a machine that is otherwise idle. See docs/simulator.md.`,
		Example: `  celerity calibrate -out laptop.toml
  celerity calibrate -out ours.toml -tags mpi,cuda -launcher 'srun -N 1' -network 'srun -N 2' -nics 4`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.out, "out", "", "write the machine to `FILE`, whose name is also the machine's")
	flags.StringVar(&f.tags, "tags", "", "the probe's build `TAGS`, such as mpi,cuda (default mpi, if there is a launcher)")
	flags.StringVar(&f.launcher, "launcher", "", "a `COMMAND` that starts ranks on one node, or none for ranks in one process (default mpirun; srun under Slurm)")
	flags.StringVar(&f.network, "network", "", "also measure the network, with a `COMMAND` that starts two ranks on two nodes")
	flags.IntVar(&f.plan.NICs, "nics", 0, "with -network, the NICs of a node (default 1)")
	flags.IntVar(&f.plan.Devices, "devices", 0, "the devices of a node (default its GPUs, or else its cores)")
	flags.StringVar(&f.from, "from", "", "measure only the links, and take the other figures from this `MACHINE`")
	return command
}

func (f *calibrateFlags) run(*cobra.Command, []string) error {
	if err := f.complete(); err != nil {
		return err
	}
	target, err := atomicfile.Resolve(f.out)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.out, err)
	}
	ctx, stop := interruptible()
	defer stop()
	text, err := f.plan.Run(ctx, filepath.Dir(target), f.tags, os.Stderr)
	if err == nil {
		err = atomicfile.Write(f.out, text)
	}
	if err == nil {
		fmt.Printf("Wrote %s.\n", f.out)
	}
	return err
}

// complete checks the flags, and fills in the rest of the plan.
func (f *calibrateFlags) complete() (err error) {
	p := &f.plan
	switch {
	case f.out == "":
		return errors.New("-out is missing: give a file such as ours.toml")
	case p.Devices < 0 || p.NICs < 0:
		return errors.New("-devices and -nics must be positive")
	case p.NICs > 0 && f.network == "":
		return errors.New("-nics needs -network")
	case p.Devices > 0 && f.from != "":
		return errors.New("-devices and -from exclude each other: the machine sets the devices")
	}
	p.Name = cmp.Or(strings.TrimSuffix(filepath.Base(f.out), ".toml"), "calibrated")
	p.Launcher, err = launcherFlag(f.launcher)
	if err != nil {
		return err
	}
	if f.network != "" {
		p.NetworkLauncher, err = launcherWords(f.network)
		if err != nil {
			return fmt.Errorf("-network: %w", err)
		}
		p.NICs = max(p.NICs, 1)
	}
	if p.Launcher != nil || p.NetworkLauncher != nil {
		f.tags = cmp.Or(f.tags, "mpi")
	}
	if f.from != "" {
		p.From, err = machinefile.Load(f.from)
		if err != nil {
			return fmt.Errorf("-from: %w", err)
		}
	}
	return nil
}
