package celerity

import (
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/celerity-go/celerity/internal/run/settings"
)

// An Option changes how a program is run. It overrides the environment.
type Option struct{ apply func(*settings.Settings) }

func setting(name, value string) Option {
	return Option{func(s *settings.Settings) { s.Set(name, value) }}
}

// WithBackend chooses "auto" (a GPU if there is one), "cpu", "go", "cuda" or
// "hip", as CELERITY_BACKEND does. One that is asked for and absent is an error.
func WithBackend(name string) Option { return setting("BACKEND", name) }

// WithDevices sets the devices of each rank, as CELERITY_DEVICES does. By
// default the ranks of a node share out its GPUs. On the CPU, each device has a
// memory of its own.
func WithDevices(n int) Option { return setting("DEVICES", strconv.Itoa(n)) }

// WithThreads sets the kernel threads of each rank, as CELERITY_THREADS does.
// By default the ranks of a node share out its cores.
func WithThreads(n int) Option { return setting("THREADS", strconv.Itoa(n)) }

// WithRanks runs n ranks inside this process, without MPI, as CELERITY_RANKS does.
func WithRanks(n int) Option { return setting("RANKS", strconv.Itoa(n)) }

// WithDryRun schedules as the middle rank of n and executes nothing, as
// CELERITY_DRY_RUN does.
func WithDryRun(n int) Option { return setting("DRY_RUN", strconv.Itoa(n)) }

// WithCheck also looks for races and unset elements, as CELERITY_CHECK does.
func WithCheck(on bool) Option { return Option{func(s *settings.Settings) { s.Check = on }} }

// WithLookahead chooses "auto", "none" or "infinite", as CELERITY_LOOKAHEAD does.
func WithLookahead(mode string) Option { return setting("LOOKAHEAD", mode) }

// WithOverlap says whether the edges of a chunk may run apart from its
// interior, to hide transfers, as CELERITY_OVERLAP does. It is on by default.
func WithOverlap(on bool) Option { return Option{func(s *settings.Settings) { s.Overlap = on }} }

// WithReplay says whether the plan of a repeating stream of tasks is reused, as
// CELERITY_REPLAY does. It is on by default.
func WithReplay(on bool) Option { return Option{func(s *settings.Settings) { s.Replay = on }} }

// WithTiling says whether kernels on a CPU may run tile by tile, as CELERITY_TILING does. They
// do by default, where their data outgrows the cache.
func WithTiling(on bool) Option { return Option{func(s *settings.Settings) { s.Tiling = on }} }

// WithBalance says whether the cuts of a loop that stays uneven may move, as
// CELERITY_BALANCE does. It is on by default.
func WithBalance(on bool) Option { return Option{func(s *settings.Settings) { s.Balance = on }} }

// WithGrid arranges all the devices of the job in a grid with one to three lengths, as
// CELERITY_GRID does. Buffers with that many axes or more are then cut by it, whatever
// the runtime would choose.
func WithGrid(lengths ...int) Option { return setting("GRID", settings.GridText(lengths)) }

// WithCollectives chooses how transfers that form a collective travel, as
// CELERITY_COLLECTIVES does: "auto", "off" for point to point, or one algorithm.
func WithCollectives(how string) Option { return setting("COLLECTIVES", how) }

// WithDispatcher lets a model from `celerity tune` choose the algorithms of
// collectives, as CELERITY_DISPATCHER does. Every rank must load the same one.
func WithDispatcher(path string) Option { return setting("DISPATCHER", path) }

// WithSchedule says how transfers and kernels share time, as CELERITY_SCHEDULE
// does. "serial" overlaps nothing. "overlap" runs whole collectives beside
// whole kernels. "partitioned", the default, also cuts both into pieces where
// that pays, and does first what other ranks are waiting for.
func WithSchedule(name string) Option { return setting("SCHEDULE", name) }

// WithMachine plans collectives with the costs of a machine file, or of a
// machine that `celerity simulate` knows by name, as CELERITY_MACHINE does.
func WithMachine(nameOrPath string) Option { return setting("MACHINE", nameOrPath) }

// WithExplanation has rank 0 write the plan of each of its collectives and the
// predicted costs to w, once. The wording may change.
func WithExplanation(w io.Writer) Option { return Option{func(s *settings.Settings) { s.Explain = w }} }

// WithStats writes each rank's totals to a JSON file, as CELERITY_STATS does.
func WithStats(path string) Option { return setting("STATS", path) }

// WithGraphs writes the three graphs to a folder as Graphviz files, as
// CELERITY_GRAPHS does.
func WithGraphs(dir string) Option { return setting("GRAPHS", dir) }

// WithTrace writes a timeline of all ranks to a file, as CELERITY_TRACE does.
// Perfetto and `celerity report` open it.
func WithTrace(path string) Option { return setting("TRACE", path) }

// WithStallReport makes a rank that has made no progress for that long print what
// it is waiting for, as CELERITY_STALL does. The run goes on. The time also
// replaces the minute after which one warning names the rank that holds the job up.
func WithStallReport(after time.Duration) Option { return setting("STALL", after.String()) }

// WithLog sets the level of the runtime's log, as CELERITY_LOG does.
func WithLog(level slog.Level) Option { return Option{func(s *settings.Settings) { s.Log = level }} }

// WithDeviceMemory makes it an error to need more bytes than this on a device.
// It tries out on a laptop, or in a dry run, whether a problem fits a GPU.
func WithDeviceMemory(bytes int) Option {
	return Option{func(s *settings.Settings) {
		s.DeviceBytes = bytes
		if bytes < 1 {
			s.Fail(fmt.Errorf("WithDeviceMemory(%d): the size must be positive", bytes))
		}
	}}
}

// WithMemoryBudget lets the turns of a loop that makes and frees buffers run
// beside each other, as the micro-batches of a pipeline must. A turn starts as soon
// as the buffers of all unfinished turns fit into this many bytes on a device.
// Buffers that were made before them do not count. Without a budget, or if one
// turn exceeds it, each waits for the memory of the one before.
func WithMemoryBudget(bytes int) Option {
	return Option{func(s *settings.Settings) {
		s.Budget = bytes
		if bytes < 1 {
			s.Fail(fmt.Errorf("WithMemoryBudget(%d): the size must be positive", bytes))
		}
	}}
}

// WithRequireGenerated makes it an error, not a warning, that the backend cpu
// has to run a kernel as plain Go.
func WithRequireGenerated(on bool) Option {
	return Option{func(s *settings.Settings) { s.RequireGenerated = on }}
}

// WithCommunicator runs on the ranks of an MPI communicator of the caller's,
// given by its Fortran handle (MPI_Comm_c2f). The runtime works on duplicates.
func WithCommunicator(handle int) Option {
	return Option{func(s *settings.Settings) { s.Communicator = &handle }}
}
