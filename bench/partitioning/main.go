// Partitioning simulates examples/train on the two clusters of the Centauri paper,
// and prints the table of docs/train.md.
//
//	go run ./bench/partitioning
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/study"
)

const (
	layers, width  = 8, 8192
	gpusPerNode    = 8
	tensor, stages = gpusPerNode, 4
	memory         = 4 << 30 // holds all of a step's micro-batches
	microBatches   = 2 * stages
)

var (
	machines = []string{"cluster-a", "cluster-b"}
	kinds    = []string{"dp", "fsdp", "fsdp+dp", "tp+pp+dp"}
	sizes    = [2]int{32, 256}
)

type bench struct {
	program string
	samples int // of a step, for each GPU
}

func main() {
	var b bench
	flag.IntVar(&b.samples, "samples", 512, "take `N` samples a step for each GPU")
	flag.StringVar(&b.program, "train", "", "use this `BINARY` of examples/train, and build none")
	flag.Parse()
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "partitioning:", err)
		os.Exit(1)
	}
}

func (b *bench) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.program == "" {
		dir, err := os.MkdirTemp("", "celerity-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		b.program = filepath.Join(dir, "train")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.program, "github.com/celerity-go/celerity/examples/train").CombinedOutput(); err != nil {
			return fmt.Errorf("building examples/train: %w\n%s", err, out)
		}
	}
	rows := make([]string, len(machines)*len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.NumCPU(), 4))
	for i := range rows {
		group.Go(func() (err error) {
			rows[i], err = b.row(ctx, machines[i/len(kinds)], kinds[i%len(kinds)])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("Simulated times over that of `partitioned`: of `overlap`, and on %d GPUs without each part.\n", sizes[0])
	fmt.Printf("In brackets is the share of the time for which a GPU runs kernels under `partitioned`.\n\n")
	fmt.Printf("| Machine | Kind | %d GPUs | %d GPUs | %s |\n", sizes[0], sizes[1], strings.Join(partition.PartNames, " | "))
	fmt.Printf("|%s\n%s\n", strings.Repeat(" --- |", 2+len(sizes)+len(partition.PartNames)), strings.Join(rows, "\n"))
	return nil
}

// row returns a line of the table, in Markdown.
func (b *bench) row(ctx context.Context, machine, kind string) (string, error) {
	var gains, parts string
	for i, gpus := range sizes {
		settings := []string{"CELERITY_SCHEDULE=partitioned", "CELERITY_SCHEDULE=overlap"}
		if i == 0 {
			for _, part := range partition.PartNames {
				settings = append(settings, "CELERITY_TEST_WITHOUT="+part)
			}
		}
		var results []*simulator.Result
		for _, setting := range settings {
			r, err := b.predict(ctx, machine, kind, gpus, setting)
			if err != nil {
				return "", fmt.Errorf("%s on %d GPUs of %s with %s: %w", kind, gpus, machine, setting, err)
			}
			results = append(results, r)
		}
		usual := results[0].Timed()
		if folded(kind) {
			gpus = gpusPerNode
		}
		gains += fmt.Sprintf(" %.2f (%.0f%%) |", results[1].Timed()/usual, 100*results[0].KernelSeconds/float64(gpus)/usual)
		for _, r := range results[2:] {
			parts += fmt.Sprintf(" %.2f |", r.Timed()/usual)
		}
	}
	return fmt.Sprintf("| %s | `%s` |%s%s", machine, kind, gains, parts), nil
}

// folded reports whether every node does the same, so that one can stand for all.
func folded(kind string) bool { return kind != "tp+pp+dp" }

func (b *bench) predict(ctx context.Context, machine, kind string, gpus int, settings ...string) (*simulator.Result, error) {
	model, err := machinefile.Load(machine)
	if err != nil {
		return nil, err
	}
	args := fmt.Sprintf("-layers %d -width %d -batch %d -steps 2 -parallel %s", layers, width, gpus*b.samples, kind)
	if kind == "tp+pp+dp" {
		// A pipeline drains in each step, so one is enough.
		args += fmt.Sprintf(" -steps 1 -tensor %d -stages %d -micro-batches %d -memory %d", tensor, stages, microBatches, memory)
	}
	return study.Predict(ctx, &simulator.Request{Machine: model, Devices: gpus, Folded: folded(kind)}, settings, append([]string{b.program}, strings.Fields(args)...))
}
