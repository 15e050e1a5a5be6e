// Package settings holds how a program is to be run: what the CELERITY_ variables and the
// options of celerity.Run say. The knobs that only tests turn are apart, in knobs.go.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// Settings say how a program is run.
type Settings struct {
	Backend   string
	Devices   int // 0 leaves the choice to the backend
	Threads   int // 0 shares out the node's cores
	Ranks     int // how many ranks this process runs; 0 leaves that to the launcher
	DryRun    int // the ranks of the job that a dry run plans for; 0 in a real run
	Check     bool
	Lookahead scheduler.Lookahead
	Overlap   bool
	Replay    bool
	Tiling    bool  // consecutive kernels on a CPU may run tile by tile
	Balance   bool  // cuts may move to where the measured times say
	Grid      []int // of devices; nil leaves the choice to the runtime
	// Collectives is "auto", "off" or an algorithm. With "auto", a Model may choose.
	Collectives string
	Model       *collective.Model

	Schedule string         // "serial", "overlap" or "partitioned"
	Machine  *machine.Model // the machine by whose costs collectives are planned, or nil
	Explain  io.Writer      // gets the plans of collectives, unless nil

	GPUAware   string // "auto", "on" or "off"
	MPIThreads string // "auto", "multiple" or "serialized"

	// Stats, Graphs and Trace are where those reports go. An empty one is not made.
	Stats  string
	Graphs string
	Trace  string
	Log    slog.Level
	Stall  time.Duration

	// Simulate is the file in which `celerity simulate` says what to predict, and
	// Record the file that gets the results of a real run's fences.
	Simulate, Record string

	DeviceBytes      int  // the most memory that a device may need, unless 0
	Budget           int  // see celerity.WithMemoryBudget
	RequireGenerated bool // a kernel that would run as plain Go is an error
	Communicator     *int // the Fortran handle of the caller's MPI communicator, or nil
	// Inspect, unless nil, is given each rank's graphs at the end of the run.
	Inspect func(rank int, g *scheduler.Graphs)

	Test Knobs

	// Err is the first mistake in the settings. Under MPI it is reported
	// only once the ranks are connected, so that it is printed once.
	Err error
}

// Prefix starts the name of every variable.
const Prefix = "CELERITY_"

// A variable is a setting that the environment can give.
type variable struct {
	name  string
	parse func(s *Settings, value string) error
}

var variables = []variable{
	{"BACKEND", func(s *Settings, v string) error { return oneOf(&s.Backend, v, "auto", "cpu", "go", "cuda", "hip") }},
	{"DEVICES", func(s *Settings, v string) error { return count(&s.Devices, v, instr.MaxDevices) }},
	{"THREADS", func(s *Settings, v string) error { return count(&s.Threads, v, 1<<12) }},
	{"RANKS", func(s *Settings, v string) error { return count(&s.Ranks, v, 1<<12) }},
	{"DRY_RUN", func(s *Settings, v string) error { return count(&s.DryRun, v, 1<<24) }},
	{"CHECK", func(s *Settings, v string) error { return either(&s.Check, v, "0", "1") }},
	{"LOOKAHEAD", func(s *Settings, v string) error {
		return oneOf(&s.Lookahead, v, scheduler.Auto, scheduler.None, scheduler.Infinite)
	}},
	{"OVERLAP", func(s *Settings, v string) error { return either(&s.Overlap, v, "off", "on") }},
	{"REPLAY", func(s *Settings, v string) error { return either(&s.Replay, v, "off", "on") }},
	{"TILING", func(s *Settings, v string) error { return either(&s.Tiling, v, "off", "on") }},
	{"BALANCE", func(s *Settings, v string) error { return either(&s.Balance, v, "off", "on") }},
	{"GRID", func(s *Settings, v string) (err error) { s.Grid, err = parseGrid(v); return err }},
	{"COLLECTIVES", func(s *Settings, v string) error { return oneOf(&s.Collectives, v, collectiveSettings()...) }},
	{"DISPATCHER", func(s *Settings, v string) (err error) { s.Model, err = collective.ReadModel(v); return err }},
	{"SCHEDULE", func(s *Settings, v string) error { return oneOf(&s.Schedule, v, "serial", "overlap", "partitioned") }},
	{"MACHINE", func(s *Settings, v string) (err error) { s.Machine, err = machinefile.Load(v); return err }},
	{"GPU_AWARE", func(s *Settings, v string) error { return oneOf(&s.GPUAware, v, "auto", "on", "off") }},
	{"MPI_THREADS", func(s *Settings, v string) error { return oneOf(&s.MPIThreads, v, "auto", "multiple", "serialized") }},
	{"STATS", func(s *Settings, v string) error { s.Stats = v; return nil }},
	{"GRAPHS", func(s *Settings, v string) error { s.Graphs = v; return nil }},
	{"TRACE", func(s *Settings, v string) error { s.Trace = v; return nil }},
	{"SIMULATE", func(s *Settings, v string) error { s.Simulate = v; return nil }},
	{"RECORD", func(s *Settings, v string) error { s.Record = v; return nil }},
	{"STALL", func(s *Settings, v string) (err error) {
		s.Stall, err = time.ParseDuration(v)
		if err != nil || s.Stall <= 0 {
			return errors.New("the valid values are times such as 30s or 5m")
		}
		return nil
	}},
	{"LOG", func(s *Settings, v string) error {
		if s.Log.UnmarshalText([]byte(v)) != nil {
			return errors.New("the valid values are debug, info, warn, error")
		}
		return nil
	}},
}

// FromEnvironment returns the defaults, changed by the CELERITY_ variables.
// An empty variable counts as unset. Names with CELERITY_TEST_ belong to tests.
func FromEnvironment(environ []string) Settings {
	s := Settings{Backend: "auto", Lookahead: scheduler.Auto, Overlap: true, Replay: true, Tiling: true, Balance: true, Collectives: "auto", Schedule: "partitioned", GPUAware: "auto", MPIThreads: "auto", Log: slog.LevelWarn, Test: defaultKnobs}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(name, Prefix)
		knob, ofTests := strings.CutPrefix(name, "TEST_")
		switch {
		case ours && ofTests:
			s.Fail(s.Test.set(knob, value))
		case ours && value != "":
			s.Set(name, value)
		}
	}
	return s
}

// Set changes a setting as its variable, without the prefix, would.
func (s *Settings) Set(name, value string) {
	i := slices.IndexFunc(variables, func(v variable) bool { return v.name == name })
	if i < 0 {
		names := make([]string, len(variables))
		for i, v := range variables {
			names[i] = Prefix + v.name
		}
		s.Fail(fmt.Errorf("%s%s is not a setting; the settings are %s", Prefix, name, strings.Join(names, ", ")))
	} else if err := variables[i].parse(s, value); err != nil {
		s.Fail(fmt.Errorf("%s%s=%s: %w", Prefix, name, value, err))
	}
}

// Fail notes a mistake, unless there has been one.
func (s *Settings) Fail(err error) {
	if s.Err == nil {
		s.Err = err
	}
}

// Shared returns the settings that must be the same on every rank.
func (s *Settings) Shared() []string {
	return []string{
		Prefix + "BACKEND=" + s.Backend,
		Prefix + "CHECK=" + word(s.Check, "0", "1"),
		Prefix + "LOOKAHEAD=" + string(s.Lookahead),
		Prefix + "OVERLAP=" + word(s.Overlap, "off", "on"),
		Prefix + "BALANCE=" + word(s.Balance, "off", "on"),
		Prefix + "GRID=" + cmp.Or(GridText(s.Grid), "auto"),
		Prefix + "COLLECTIVES=" + s.Collectives,
		Prefix + "DISPATCHER=" + cmp.Or(s.Model.Hash(), "(no model)"),
		Prefix + "SCHEDULE=" + s.Schedule,
		Prefix + "TEST_WITHOUT=" + s.Test.Without.String(),
		Prefix + "MACHINE=" + s.Costs().String(),
		Prefix + "GPU_AWARE=" + s.GPUAware,
		Prefix + "STATS=" + s.Stats,
		Prefix + "TRACE=" + s.Trace,
	}
}

// Costs returns the costs of the machine, or nil if none is set.
func (s *Settings) Costs() *partition.Costs {
	if s.Machine == nil {
		return nil
	}
	return partition.CostsOf(s.Machine)
}

// collectiveSettings returns the values that CELERITY_COLLECTIVES may have.
func collectiveSettings() []string {
	valid := []string{"auto", "off"}
	for _, a := range collective.Algorithms {
		valid = append(valid, string(a))
	}
	for _, v := range offload.Candidates {
		valid = append(valid, string(v.Name))
	}
	return valid
}

func word(b bool, no, yes string) string {
	if b {
		return yes
	}
	return no
}

func oneOf[S ~string](dst *S, value string, valid ...S) error {
	if !slices.Contains(valid, S(value)) {
		names := make([]string, len(valid))
		for i, v := range valid {
			names[i] = string(v)
		}
		return errors.New("the valid values are " + strings.Join(names, ", "))
	}
	*dst = S(value)
	return nil
}

func either(dst *bool, value, no, yes string) error {
	*dst = value == yes
	return oneOf(&value, value, no, yes)
}

func count(dst *int, value string, most int) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > most {
		return fmt.Errorf("the valid values are the whole numbers from 1 to %d", most)
	}
	*dst = n
	return nil
}
