package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A program is a C file with its compiler flags, or a Go package with its build
// tags. The path starts at the root of the module.
type program struct {
	path, flags string
	without     omission
	counted     bool // it counts its region operations, and is slower for that
	library     library
}

// A library is one that a C program needs. A line is not run on a machine that lacks it.
type library struct{ header, flags, debian string }

func (p program) isC() bool { return strings.HasSuffix(p.path, ".c") }

// A sample is what one run of a side measured.
type sample struct {
	seconds  float64
	steps    int
	probe    float64 // a number of the result, from the programs that print one
	resident int64   // the peak memory of the largest process, in bytes
	// From CELERITY_STATS: the resizes of all ranks, and the most bytes that one had allocated.
	resizes, allocated int64
	operations         int64   // on regions, if the program is counted
	moves              int     // of cuts, from CELERITY_STATS
	grains             []grain // of the task benchmark
}

func (s sample) step() float64 { return s.seconds / float64(s.steps) }

// A grain is the time from one task to the next, for a task of some iterations.
type grain struct {
	Iterations int
	Seconds    float64
}

// A workshop builds programs into a temporary folder, and runs them.
type workshop struct {
	root, dir string
	binaries  map[program]string
	slowRate  float64 // in bits a second
}

func newWorkshop(ctx context.Context) (*workshop, error) {
	for _, tool := range []string{"mpicc", "mpirun"} {
		if _, err := exec.LookPath(tool); err != nil {
			return nil, fmt.Errorf("%s is missing: install MPI (on Debian, openmpi-bin and libopenmpi-dev)", tool)
		}
	}
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "celerity-bench-")
	return &workshop{root: strings.TrimSpace(root), dir: dir, binaries: map[program]string{}}, err
}

func (w *workshop) close() { os.RemoveAll(w.dir) }

func (w *workshop) build(ctx context.Context, p program) error {
	if w.binaries[p] != "" {
		return nil
	}
	if lib := p.library; lib.header != "" && exec.CommandContext(ctx, "mpicc", "-E", "-include", lib.header, "-x", "c", os.DevNull).Run() != nil {
		return unavailable{fmt.Errorf("%s is missing (on Debian, install %s)", lib.header, lib.debian)}
	}
	binary := filepath.Join(w.dir, strconv.Itoa(len(w.binaries)))
	variant, err := w.variantFlags(p, binary)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-tags", "mpi," + p.flags, "-o", binary}, variant, []string{"./" + p.path})...)
	if p.isC() {
		cmd = exec.CommandContext(ctx, "mpicc", slices.Concat(tuning(), strings.Fields(p.flags), []string{"-o", binary, p.path}, strings.Fields(p.library.flags), []string{"-lm"})...)
	}
	cmd.Dir = w.root
	if _, err := output(cmd); err != nil {
		return err
	}
	w.binaries[p] = binary
	return nil
}

// tuning gives the C side all that this machine has.
func tuning() []string {
	flags := []string{"-O3", "-fopenmp-simd", "-fno-math-errno"}
	if runtime.GOARCH == "amd64" {
		return append(flags, "-march=native", "-mprefer-vector-width=512")
	}
	return append(flags, "-mcpu=native")
}

// measure returns the samples of each side. Each round starts with another side.
func (w *workshop) measure(ctx context.Context, l line, runs int) ([][]sample, error) {
	for _, s := range l.sides {
		if err := w.build(ctx, s.program); err != nil {
			return nil, err
		}
	}
	if l.sides[0].link == twoNodes {
		if err := checkLinks(ctx); err != nil {
			return nil, err
		}
	}
	if l.haloBits > 0 {
		var err error
		w.slowRate, err = w.findRate(ctx, l)
		if err != nil {
			return nil, err
		}
	}
	samples := make([][]sample, len(l.sides))
	for round := range runs {
		for turn := range l.sides {
			i := (round + turn) % len(l.sides)
			s, err := w.run(ctx, l.ranks, l.sides[i])
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	return samples, nil
}

// command returns the command line and the environment of a side.
func (w *workshop) command(ranks int, s side) (words, env []string, err error) {
	if s.cores > 0 {
		words, err = onCores(s.cores)
		env = sharingCores
	}
	if s.link == twoNodes && err == nil {
		var start, settings []string
		start, settings, err = w.onTwoNodes(ranks)
		words, env = append(words, start...), slices.Concat(env, settings)
	} else if rate := string(s.link); rate != "" {
		if s.link == slow {
			rate = fmt.Sprintf("%.0fbit", w.slowRate)
		}
		words, env = append(words, onLink(rate)...), slices.Concat(env, overTCP)
	}
	program := append([]string{w.binaries[s.program]}, strings.Fields(s.args)...)
	switch {
	case s.dry:
		env = slices.Concat(env, []string{"CELERITY_DRY_RUN=" + strconv.Itoa(ranks)})
	case s.disturbed && err == nil:
		cores, _ := firstCores(s.cores) // onCores has found them
		words, program = append(words, "mpirun"), onePerCore(cores, program)
	default:
		words = append(words, "mpirun", "-n", strconv.Itoa(ranks))
	}
	return slices.Concat(words, program), slices.Concat(env, s.env), err
}

func (w *workshop) run(ctx context.Context, ranks int, s side) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	ranks = cmp.Or(s.ranks, ranks)
	words, env, err := w.command(ranks, s)
	if err != nil {
		return sample{}, err
	}
	outputs, err := os.MkdirTemp(w.dir, "run")
	if err != nil {
		return sample{}, err
	}
	defer os.RemoveAll(outputs)
	stats := filepath.Join(outputs, "stats.json")
	if s.traced {
		env = append(env, "CELERITY_TRACE="+filepath.Join(outputs, "trace.json"))
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // lets mpirun end its ranks
	cmd.Dir, cmd.WaitDelay = outputs, 10*time.Second
	// The last value of a name counts, so the caller's settings beat these defaults.
	cmd.Env = slices.Concat([]string{"CELERITY_BACKEND=cpu", "CELERITY_THREADS=1"}, cmd.Environ(), env, []string{"CELERITY_STATS=" + stats, "GOCOVERDIR=" + outputs})
	if s.disturbed {
		stop, err := disturb(ctx, s.cores)
		if err != nil {
			return sample{}, err
		}
		defer stop()
	}
	text, err := output(cmd)
	if err != nil {
		return sample{}, err
	}
	var summary struct {
		Ranks, Steps   int
		Seconds, Probe float64
		Grains         []grain
	}
	if err := json.Unmarshal([]byte(text), &summary); err != nil || summary.Ranks != ranks || summary.Seconds <= 0 {
		return sample{}, fmt.Errorf("%s printed %q, not the summary of a run on %d ranks", s.program.path, text, ranks)
	}
	result := sample{seconds: summary.Seconds, steps: summary.Steps, probe: summary.Probe, grains: summary.Grains, resident: peakResident(cmd.ProcessState)}
	if s.program.counted {
		result.operations, err = regionOperations(ctx, outputs)
		if err != nil {
			return sample{}, err
		}
	}
	return result, result.addStats(stats)
}

func (s *sample) addStats(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a C program
	} else if err != nil {
		return err
	}
	var ranks []struct {
		Resizes   int64
		Moves     int
		PeakBytes int64 `json:"peak_bytes"`
	}
	if err := json.Unmarshal(data, &ranks); err != nil {
		return fmt.Errorf("CELERITY_STATS: %w", err)
	}
	for _, r := range ranks {
		s.resizes, s.allocated = s.resizes+r.Resizes, max(s.allocated, r.PeakBytes)
		s.moves = r.Moves
	}
	return nil
}

// output runs cmd and returns what it printed. An error includes its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}
