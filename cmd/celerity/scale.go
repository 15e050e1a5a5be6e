package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/tool/process"
	"github.com/celerity-go/celerity/internal/tool/scaling"
	"github.com/celerity-go/celerity/internal/tool/scaling/measure"
)

type scaleFlags struct {
	plan                   measure.Plan
	ranks, out, launcher   string
	timed, title           string
	limit                  time.Duration
	slurm, collect, resume bool
	directives             []string

	study string // the folder that -resume would take
}

func scaleCommand() *cobra.Command {
	var f scaleFlags
	command := &cobra.Command{
		Use:   "scale -ranks 1,2,4 -out DIR [flags] -- PROGRAM ARGS...",
		Short: "Measure and plot the strong or weak scaling of a program",
		Long: `Scale runs a program on each number of ranks, and writes scaling.csv and
scaling.png to DIR after every run. It times the program's loop between its calls
of q.Barrier, or the whole run if it has none. See docs/scaling.md.`,
		Example: `  celerity scale -ranks 1,2,4 -out strong -- ./heat -size 4096
  celerity scale -ranks 1,2,4 -out weak -weak -- ./heat -size '{2048*sqrt(n)}'
  celerity scale -resume strong
  celerity scale -ranks 4,8,...,128 -out big -slurm -ranks-per-node 4 -sbatch --time=30 -- ./heat
  celerity scale -collect big
  celerity scale -collect big other -out both`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.ranks, "ranks", "", "the numbers of ranks: a `LIST` such as 1,2,4 or 4,8,...,128")
	flags.StringVar(&f.out, "out", "", "write the results to `DIR`")
	flags.BoolVar(&f.plan.Weak, "weak", false, "weak scaling: formulas such as {1000*n} in the arguments grow with the ranks")
	flags.IntVar(&f.plan.Warmup, "warmup", 1, "runs to discard at each point")
	flags.IntVar(&f.plan.Repeats, "repeats", 3, "timed runs at each point")
	flags.StringVar(&f.timed, "time", "", "the `PART` to time: loop (the default), run, or json for the \"seconds\" that the program prints")
	flags.DurationVar(&f.limit, "timeout", 0, "stop if one run takes longer than this, such as 10m")
	flags.StringVar(&f.launcher, "launcher", "", "a `COMMAND` with its options, or none for ranks in one process (default mpirun; srun under Slurm)")
	flags.IntVar(&f.plan.RanksPerNode, "ranks-per-node", 0, "with srun, put this many ranks on a node")
	flags.StringVar(&f.plan.Name, "name", "", "the name of the series (default the program's)")
	flags.StringVar(&f.title, "title", "", "the picture's title (default the command)")
	flags.BoolVar(&f.slurm, "slurm", false, "run nothing, and write a batch script for each point")
	flags.StringArrayVar(&f.directives, "sbatch", nil, "with -slurm, the `OPTIONS` of one more #SBATCH line; may be repeated")
	flags.BoolVar(&f.collect, "collect", false, "plot the finished runs of the folders that are given as arguments")
	flags.BoolVar(&f.resume, "resume", false, "do the missing runs of the folder that is given as the argument")
	return command
}

func (f *scaleFlags) run(command *cobra.Command, args []string) error {
	if f.limit < 0 {
		return fmt.Errorf("-timeout is %v, and must be positive", f.limit)
	}
	if !f.collect && !f.resume {
		if err := programAfterDashes(command, args); err != nil {
			return err
		}
		return f.start(args)
	}
	allowed := []string{"collect", "out", "time", "title"}
	if f.resume {
		allowed = []string{"resume", "out", "timeout", "title"}
	}
	given := 0
	for _, name := range allowed {
		if command.Flags().Changed(name) {
			given++
		}
	}
	if given < command.Flags().NFlag() {
		return fmt.Errorf("-%s takes no other flags than -%s", allowed[0], strings.Join(allowed[1:], ", -"))
	}
	plans, err := f.open(args)
	if err != nil {
		return err
	}
	if f.resume {
		return f.measure(plans[0])
	}
	return f.show(plans...)
}

// open reads the studies in the folders, by default the one in -out.
func (f *scaleFlags) open(dirs []string) (plans []*measure.Plan, err error) {
	switch {
	case len(dirs) == 0 && f.out == "":
		return nil, errors.New("give the folder of the study")
	case len(dirs) == 0:
		dirs = []string{f.out}
	case len(dirs) == 1:
		f.out = cmp.Or(f.out, dirs[0])
	case f.resume:
		return nil, errors.New("-resume takes one folder")
	case f.out == "":
		return nil, errors.New("-out is missing: give a folder for the comparison")
	}
	f.study = dirs[0]
	for _, dir := range dirs {
		plan, err := measure.Open(dir)
		if err != nil {
			return nil, err
		}
		plan.Timed = cmp.Or(measure.Timed(f.timed), plan.Timed)
		if err := plan.Timed.Check(); err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// start makes a new study, and runs it or writes its scripts.
func (f *scaleFlags) start(program []string) (err error) {
	switch {
	case f.ranks == "":
		return errors.New("-ranks is missing: give a list such as 1,2,4")
	case f.out == "":
		return errors.New("-out is missing: give a folder for the results")
	case len(f.directives) > 0 && !f.slurm:
		return errors.New("-sbatch needs -slurm")
	case f.limit > 0 && f.slurm:
		return errors.New("-timeout cannot be used with -slurm: give the jobs a limit, as with -sbatch --time=30")
	}
	plan := &f.plan
	f.study, plan.Title = f.out, f.title
	plan.Command, plan.Name, plan.Timed = program, cmp.Or(plan.Name, filepath.Base(program[0])), cmp.Or(measure.Timed(f.timed), measure.Loop)
	plan.Ranks, err = scaling.ParseCounts(f.ranks)
	if err != nil {
		return fmt.Errorf("-ranks: %w", err)
	}
	if launcher := cmp.Or(strings.TrimSpace(f.launcher), measure.DefaultLauncher(f.slurm)); launcher != "none" {
		plan.Launcher, err = shellquote.Split(launcher)
		if err != nil {
			return fmt.Errorf("-launcher: %w", err)
		}
	}
	if err := cmp.Or(measure.CheckDirectives(f.directives), plan.Prepare(f.slurm)); err != nil {
		return err
	}
	plan.ShareGPUs(f.directives, f.slurm)
	if err := plan.Create(f.out); err != nil {
		return err
	}
	for _, advice := range slices.Concat(plan.Advice(), plan.SlurmAdvice(f.directives)) {
		fmt.Fprintln(os.Stderr, advice)
	}
	if !f.slurm {
		return f.measure(plan)
	}
	submit, err := plan.WriteScripts(f.directives)
	if err == nil {
		fmt.Printf("Wrote a batch script for each number of ranks. Submit them, and plot what has finished at any time:\n  %s\n  celerity scale -collect %s\n",
			process.Quote(submit), process.Quote(f.out))
	}
	return err
}

func (f *scaleFlags) measure(plan *measure.Plan) error {
	ctx, stop := interruptible()
	defer stop()
	runner := measure.Runner{Plan: plan, Limit: f.limit, Progress: os.Stderr, Finished: func() error {
		_, _, err := f.write(plan)
		return err
	}}
	failure := runner.Run(ctx)
	err := f.show(plan)
	if failure != nil && err == nil {
		return fmt.Errorf("%w\nThe finished runs are kept. For the rest: celerity scale -resume %s", failure, process.Quote(f.study))
	}
	return cmp.Or(failure, err)
}

func (f *scaleFlags) write(plans ...*measure.Plan) (*scaling.Study, []string, error) {
	study, notes, err := measure.Collect(plans...)
	if err != nil {
		return nil, nil, err
	}
	study.Title = cmp.Or(f.title, study.Title)
	return study, notes, study.Write(f.out)
}

func (f *scaleFlags) show(plans ...*measure.Plan) error {
	study, notes, err := f.write(plans...)
	if err != nil {
		return err
	}
	if err := study.Print(os.Stdout); err != nil {
		return err
	}
	_, err = fmt.Printf("%s\nWrote %s and %s.\n", strings.Join(notes, "\n"), filepath.Join(f.out, scaling.TableFile), filepath.Join(f.out, scaling.PictureFile))
	return err
}
