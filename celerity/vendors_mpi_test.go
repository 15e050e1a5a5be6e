//go:build mpi && cgo && unix

package celerity_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

// launched runs the calling test again under mpirun, where it is program.
func launched(t *testing.T, ranks int, program func(folder string) error, env ...string) {
	const variable = "CELERITY_TEST_FOLDER"
	if root := os.Getenv(variable); root != "" {
		folder, err := os.MkdirTemp(root, "")
		if err == nil {
			err = program(folder)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			celerity.Exit(1)
		}
		celerity.Exit(0)
	}
	command := []string{os.Args[0], "-test.run=^" + t.Name() + "$"}
	for _, name := range []string{"seed", "programs", "patience", "test.short"} {
		command = append(command, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	mpitest.Job{Ranks: ranks, Command: command, Env: append(env, variable+"="+t.TempDir()), Limit: 30 * time.Minute}.MustRun(t)
}

func TestVendorsCollectivesBetweenProcesses(t *testing.T) {
	trials, usual := []vendorTrial{{candidate: "mpi", nodes: []int{0, 1, 2}}, {candidate: "two-level-mpi", nodes: []int{0, 1, 0, 1}}}, uint64(15)
	if testing.Short() { // as under the race detector
		usual = 3
	}
	if onStandIn() {
		trials, usual = []vendorTrial{{candidate: "mpi", nodes: []int{0, 1}}, {candidate: "nccl", nodes: []int{0, 0, 2}}}, 2
	}
	for _, v := range trials {
		t.Run(v.candidate, func(t *testing.T) {
			v.opts = []celerity.Option{celerity.WithLaunchedRanks()}
			launched(t, len(v.nodes), func(folder string) error { return v.all(folder, usual) })
		})
	}
}

func TestAVendorsCollectiveShowsInStatsAndTraces(t *testing.T) {
	if onGPU() {
		t.Skip("the backend makes no difference")
	}
	folder := t.TempDir()
	stats, timeline := filepath.Join(folder, "stats.json"), filepath.Join(folder, "trace.json")
	launched(t, 2, func(string) error {
		return celerity.Run(t.Context(), func(q *celerity.Queue) error { return sumsAreRight[int32](q, 100) })
	}, "CELERITY_COLLECTIVES=mpi", "CELERITY_STATS="+stats, "CELERITY_TRACE="+timeline)

	text, err := os.ReadFile(stats)
	must(t, err)
	var counts []scheduler.Stats
	must(t, json.Unmarshal(text, &counts))
	traced, err := trace.ReadFile(timeline)
	must(t, err)
	for rank := range 2 {
		notes := map[string]int{}
		for _, e := range traced.Ranks[rank].Events {
			if e.Kind == trace.Vendor && e.Duration() > 0 {
				notes[e.Note] += e.Size
			}
		}
		const want = "map[all-gather of 2 ranks, mpi:400 all-reduce of 2 ranks, mpi:400 reduce-scatter of 2 ranks, mpi:400]"
		if c := counts[rank]; c.VendorCollectives != 3 || c.MessagesSent != 0 || fmt.Sprint(notes) != want {
			t.Errorf("rank %d has %+v, and the events %v", rank, c, notes)
		}
	}
}
