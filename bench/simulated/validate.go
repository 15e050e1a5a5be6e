package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/model/stopwatch"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/study"
)

var validated = []string{"wavesim -size 4096 -steps 100", "nbody -bodies 12000 -steps 20", "rsim -patches 1000 -steps 400"}

// A link is the rate of a private loopback, or empty for shared memory.
type link string

var links = []link{"", "200mbit", "40mbit"}

func (l link) name() string { return cmp.Or(string(l), "shared memory") }

func (l link) file(dir string) string { return filepath.Join(dir, cmp.Or(string(l), "here")+".toml") }

// measure runs a command with Open MPI sending over the link. Both directions
// share its rate, and its bucket holds two packets.
func (l link) measure(ctx context.Context, env []string, words ...string) error {
	if l != "" {
		const script = `ip link set lo up mtu 1500; tc qdisc add dev lo root tbf rate "$0" burst 3200 limit 8mb; exec "$@"`
		words = append([]string{"unshare", "--net", "sh", "-ec", script, string(l)}, words...)
		env = append(env, "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo")
	}
	return execute(ctx, env, append(strings.Fields(*wrap), words...)...)
}

// A row is one program on one job.
type row struct {
	line    string
	ranks   int
	link    link
	seconds []float64
}

// validate calibrates each link once, and then compares predictions with real runs.
func validate(ctx context.Context, dir string) error {
	for _, l := range links {
		fmt.Fprintf(os.Stderr, "Calibrating with %s.\n", l.name())
		words := []string{filepath.Join(dir, "celerity"), "calibrate", "-out", l.file(dir)}
		if l != links[0] {
			words = append(words, "-from", links[0].file(dir))
		}
		if err := l.measure(ctx, nil, words...); err != nil {
			return err
		}
	}
	var rows []*row
	for _, line := range slices.DeleteFunc(validated, func(line string) bool { return !wanted(line) }) {
		// A run of its own gives the kernels' costs. It is not among those compared.
		traced := row{line: line, ranks: 1}
		if err := traced.run(ctx, dir, "CELERITY_TRACE="+traced.trace(dir)); err != nil {
			return err
		}
		rows = append(rows, &row{line: line, ranks: 1})
		for _, l := range links {
			rows = append(rows, &row{line: line, ranks: 2, link: l})
		}
	}
	for round := range *runs {
		fmt.Fprintf(os.Stderr, "Round %d of %d.\n", round+1, *runs)
		for _, r := range rows {
			if err := r.run(ctx, dir); err != nil {
				return err
			}
		}
	}
	fmt.Println("| Program | Ranks | Link | Measured, s | Simulated from counts, s | Error | Simulated from a trace, s | Error |")
	fmt.Println(strings.Repeat("| --- ", 8) + "|")
	for _, r := range rows {
		if err := r.print(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

func (r *row) program() string         { return strings.Fields(r.line)[0] }
func (r *row) trace(dir string) string { return filepath.Join(dir, r.program()+".json") }

func (r *row) run(ctx context.Context, dir string, env ...string) error {
	path := filepath.Join(dir, "stats.json")
	env = append(env, "CELERITY_STATS="+path, "CELERITY_THREADS=1")
	if err := r.link.measure(ctx, env, append([]string{"mpirun", "-n", strconv.Itoa(r.ranks)}, commandOf(dir, r.line)...)...); err != nil {
		return err
	}
	var ranks []stopwatch.Times
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &ranks)
	}
	if err == nil {
		r.seconds = append(r.seconds, ranks[0].LoopSeconds)
	}
	return err
}

func (r *row) print(ctx context.Context, dir string) error {
	m, err := machinefile.Load(r.link.file(dir))
	if err != nil {
		return err
	}
	measured, err := study.Measured(r.trace(dir))
	if err != nil {
		return err
	}
	slices.Sort(r.seconds)
	n := len(r.seconds)
	median, over := (r.seconds[(n-1)/2]+r.seconds[n/2])/2, r.link.name()
	if r.ranks == 1 {
		over = "none"
	}
	fmt.Printf("| %s | %d | %s | %.3f (%.3f–%.3f) ", r.program(), r.ranks, over, median, r.seconds[0], r.seconds[n-1])
	for _, kernels := range []map[string]simulator.Measurement{nil, measured} {
		result, err := study.Predict(ctx, &simulator.Request{Machine: m, Devices: r.ranks, Kernels: kernels}, nil, commandOf(dir, r.line))
		if err != nil {
			return err
		}
		fmt.Printf("| %.3f | %+.0f%% ", result.Timed(), 100*(result.Timed()/median-1))
	}
	fmt.Println("|")
	return nil
}
