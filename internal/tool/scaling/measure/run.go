package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// A Runner does the runs of a plan that have not finished yet.
type Runner struct {
	Plan     *Plan
	Limit    time.Duration // for one run; 0 is none
	Progress io.Writer
	// Finished is called after each timed run.
	Finished func() error
}

// Run goes from few ranks to many, and ends at the first run that fails.
func (rn *Runner) Run(ctx context.Context) error {
	var todo []run
	for _, ranks := range rn.Plan.Ranks {
		warmups, timed := rn.Plan.runs(ranks)
		timed = slices.DeleteFunc(timed, run.finished)
		if len(timed) > 0 {
			todo = slices.Concat(todo, warmups, timed)
		}
	}
	for i, r := range todo {
		what := fmt.Sprintf("run %d of %d", r.number, rn.Plan.Repeats)
		if r.warmup {
			what = "warm-up"
		}
		fmt.Fprintf(rn.Progress, "[%d/%d] %s, %s: ", i+1, len(todo), plural(r.ranks, "rank"), what)
		seconds, err := rn.do(ctx, r)
		if err != nil {
			fmt.Fprintln(rn.Progress, "not finished")
			return err
		}
		fmt.Fprintf(rn.Progress, "%.4g s\n", seconds)
		if !r.warmup {
			if err := rn.Finished(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (rn *Runner) do(ctx context.Context, r run) (seconds float64, err error) {
	if rn.Limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, rn.Limit, fmt.Errorf("the run on %s took longer than the -timeout of %v", plural(r.ranks, "rank"), rn.Limit))
		defer cancel()
	}
	if err := os.MkdirAll(rn.Plan.pointDir(r.ranks), 0o777); err != nil {
		return 0, err
	}
	if err := os.Remove(r.path + pendingEnding); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	err = rn.launch(ctx, r)
	if ctx.Err() != nil {
		// A program that is told to stop may end early and yet succeed.
		return 0, context.Cause(ctx)
	}
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return 0, fmt.Errorf("the run on %s failed (%w)%s", plural(r.ranks, "rank"), err, lastWords(r))
	} else if err != nil {
		return 0, err
	}
	result, err := r.read(pendingEnding, rn.Plan.Timed)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("%s succeeded, but wrote no statistics: it must call celerity.Main or Run without WithStats, and rank 0 must see %s%s",
			rn.Plan.Command[0], rn.Plan.dir, lastWords(r))
	} else if err != nil {
		return 0, err
	}
	return result.seconds, os.Rename(r.path+pendingEnding, r.path+statsEnding)
}

func (rn *Runner) launch(ctx context.Context, r run) error {
	args, env, err := rn.Plan.invocation(r)
	if err != nil {
		return err
	}
	stdout, err := os.Create(r.path + outEnding)
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := os.Create(r.path + errEnding)
	if err != nil {
		return err
	}
	defer stderr.Close()
	command := process.Command(ctx, args...)
	command.Dir, command.Stdout, command.Stderr = rn.Plan.WorkDir, stdout, stderr
	// A resumed study keeps its own settings, whatever the shell has now.
	command.Env = append(slices.DeleteFunc(command.Environ(), isSetting), env...)
	return command.Run()
}

func isSetting(entry string) bool {
	return strings.HasPrefix(entry, "CELERITY_") && !strings.HasPrefix(entry, "CELERITY_TEST_")
}

// lastWords quotes the end of what a run printed, if anything.
func lastWords(r run) string {
	for _, path := range []string{r.path + errEnding, r.path + outEnding} {
		text, _ := readEnd(path, 1<<12)
		text = strings.TrimSpace(text)
		if text != "" {
			lines := strings.Split(text, "\n")
			return fmt.Sprintf("\n%s ends:\n    %s", path, strings.Join(lines[max(len(lines)-30, 0):], "\n    "))
		}
	}
	return ""
}

// readEnd returns at most the last bytes of a file.
func readEnd(path string, most int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(f, max(size-most, 0), most))
	return string(text), err
}
