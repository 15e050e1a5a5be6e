package celerity_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/test/oracle"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first random program")
	programs  = flag.Uint64("programs", 0, "how many random programs to run")
	algorithm = flag.String("collectives", "", "run every random program with this value of CELERITY_COLLECTIVES")
	pieces    = flag.Int("pieces", 0, "cut every collective of every random program, with its kernels, into this many pieces")
	cuts      = flag.Bool("cuts", false, "force random cuts on every random program, and not on a third of them")
	tiles     = flag.Bool("tiles", false, "run every random program with tiny tiles")
	shrink    = flag.Bool("shrink", true, "make a random program that fails as short as possible")
	patience  = flag.Duration("patience", time.Minute, "how long a random program may take before it counts as hung")
)

// A setup is a random way to run a program.
type setup struct {
	Nodes                   []int // of each rank
	Devices, Threads        int
	Lookahead, Collectives  string
	Schedule                string
	Pieces, Segments        int
	Budget                  int
	Overlap, Replay, Record bool
	Check, Restless         bool
	Shuffle, Cuts, Tiles    uint64
	more                    []celerity.Option
}

func randomSetup(seed uint64) setup {
	r := rand.New(rand.NewPCG(seed, 1))
	ranks := []int{1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8, 9}[r.IntN(20)]
	s := setup{
		Devices: 1 + r.IntN(3), Threads: 1 + r.IntN(8)/7,
		Lookahead: []string{"auto", "auto", "none", "infinite"}[r.IntN(4)],
		Overlap:   r.IntN(4) > 0, Replay: r.IntN(4) > 0, Record: r.IntN(3) == 0, Shuffle: r.Uint64N(2) * seed, Check: r.IntN(8) == 0,
	}
	if ranks > 4 && r.IntN(3) > 0 {
		s.Devices = 1
	}
	s.Nodes, s.Segments = randomNodes(r, ranks), r.IntN(2)*(1+r.IntN(4))
	choices := append([]collective.Algorithm{"auto", "auto", "auto", "off"}, collective.Algorithms...)
	s.Collectives = cmp.Or(*algorithm, string(choices[r.IntN(len(choices))]))
	s.Schedule, s.Pieces = []string{"serial", "overlap", "partitioned"}[min(r.IntN(8), 2)], cmp.Or(*pieces, []int{0, 2, 3}[r.IntN(3)])
	s.Restless = r.IntN(2) == 0
	if *pieces > 0 {
		s.Schedule, s.Overlap = "partitioned", true
	}
	s.Budget = []int{0, 0, 0, 0, 0, 1, 1 << 12, 1 << 30}[r.IntN(8)]
	if r.IntN(3) == 0 || *cuts {
		s.Cuts = seed
	}
	if r.IntN(2) == 0 || *tiles {
		s.Tiles = r.Uint64() | 1
	}
	return s
}

// loopOdds makes few programs long on many devices, where each step costs most.
func (s setup) loopOdds() int {
	if ranks := len(s.Nodes); ranks > 4 || ranks*s.Devices > 8 {
		return 25
	}
	return 4
}

// randomNodes groups ranks into uneven nodes, which are named by their lowest rank.
func randomNodes(r *rand.Rand, ranks int) []int {
	nodes, scattered, size := make([]int, ranks), r.IntN(4) == 0, 1+r.IntN(4)
	for rank := 1; rank < ranks; rank++ {
		switch {
		case r.IntN(size) == 0:
			nodes[rank] = rank
		case scattered:
			nodes[rank] = nodes[r.IntN(rank)]
		default:
			nodes[rank] = nodes[rank-1]
		}
	}
	return nodes
}

func (s setup) options() []celerity.Option {
	opts := []celerity.Option{
		celerity.WithNodes(s.Nodes), celerity.WithDevices(s.Devices), celerity.WithThreads(s.Threads), celerity.WithLookahead(s.Lookahead),
		celerity.WithOverlap(s.Overlap), celerity.WithEagerOverlap(), celerity.WithReplay(s.Replay), celerity.WithAuditedReplay(),
		celerity.WithShuffledMessages(s.Shuffle), celerity.WithLog(slog.LevelError), celerity.WithCheck(s.Check), celerity.WithRestlessSplits(s.Restless),
		celerity.WithCollectives(s.Collectives), celerity.WithSegments(s.Segments), celerity.WithSchedule(s.Schedule), celerity.WithPieces(s.Pieces),
		celerity.WithRandomCuts(s.Cuts),
		celerity.WithTinyTiles(s.Tiles),
	}
	if s.Budget > 0 {
		opts = append(opts, celerity.WithMemoryBudget(s.Budget))
	}
	return opts
}

func (s setup) try(limit time.Duration, batch ...*oracle.Program) error {
	trial := oracle.NewTrial(batch...)
	flaws, opts := make([]error, len(s.Nodes)), s.options()
	if s.Record {
		opts = append(opts, celerity.WithRecord(func(rank int, g *scheduler.Graphs) {
			if s.Budget > 0 { // which changes what waits for frees and horizons
				flaws[rank] = g.Check()
			} else {
				flaws[rank] = trial.CheckGraphs(g, s.Schedule == "serial")
			}
			if rank == 0 {
				countCollectives(g)
			}
		}))
	}
	abort, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("the program hangs: it has not ended after %v", limit))
	defer cancel()
	defer time.AfterFunc(limit+time.Minute, func() { panic(fmt.Sprintf("even an abort hangs with %+v:\n%s", s, batch)) }).Stop()
	if err := celerity.RunUntil(abort, trial.Run, append(opts, s.more...)...); err != nil {
		return err
	}
	return errors.Join(flaws...)
}

// collectivesSeen counts the recorded runs in which rank 0 has a part in each kind.
var collectivesSeen = map[collective.Kind]int{}

func countCollectives(g *scheduler.Graphs) {
	for _, kind := range collective.Kinds {
		note := "(" + kind.String() + " of "
		for n := range g.Instructions.Nodes() {
			if k := n.Kind(); (k == instrgraph.Send || k == instrgraph.Receive) && strings.Contains(n.String(), note) {
				collectivesSeen[kind]++
				break
			}
		}
	}
}

// shrunk returns the least that it can find of a batch that still fails, and how it does.
func (s setup) shrunk(batch []*oracle.Program, err error) ([]*oracle.Program, error) {
	fails := func(smaller ...*oracle.Program) bool {
		failure := s.try(*patience/20, smaller...)
		err = cmp.Or(failure, err)
		return failure != nil
	}
	for i := len(batch) - 1; i >= 0 && len(batch) > 1; i-- {
		if others := slices.Concat(batch[:i], batch[i+1:]); fails(others...) {
			batch = others
		}
	}
	for i, p := range batch {
		batch[i] = p.Shrink(func(smaller *oracle.Program) bool {
			return fails(slices.Concat(batch[:i], []*oracle.Program{smaller}, batch[i+1:])...)
		})
	}
	return batch, err
}

// Starting and ending a run costs half as much as a program, so this many share one.
const batchSize = 4

// programCount returns how many programs to run. A long run takes an eighth of a full one's.
func programCount(usual, full uint64) uint64 {
	usual = uint64(testenv.Size(int(usual), int(max(full/8, usual)), int(full)))
	if testing.Short() { // as under the race detector
		usual /= 10
	}
	if onGPU() {
		usual = min(usual/40, 150)
	}
	return cmp.Or(*programs, usual)
}

func TestRandomProgramsAgreeWithTheInterpreter(t *testing.T) {
	count := programCount(800, 20_000)
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	for seed := *firstSeed; seed < *firstSeed+count; seed += batchSize {
		s, batch := randomSetup(seed), make([]*oracle.Program, min(batchSize, *firstSeed+count-seed))
		for i := range batch {
			batch[i] = oracle.Generate(seed+uint64(i), s.loopOdds())
			batch[i].SetsAll = s.Check
		}
		if err := s.try(*patience, batch...); err != nil {
			if *shrink {
				batch, err = s.shrunk(batch, err)
			}
			t.Fatalf("-seed %d -programs %d with %+v: %v\n%s", seed, batchSize, s, err, batch)
		}
	}
	t.Logf("%d programs; of the runs that were recorded, so many had each collective: %v", count, collectivesSeen)
	if count >= 10_000 && *algorithm != "off" && len(collectivesSeen) < len(collective.Kinds) {
		t.Error("some kinds of collective are not tested")
	}
}

// Every random run audits its replays. These runs have the most to audit.
func TestRandomLoopsAreReplayedAsTheyWouldBePlannedAfresh(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var tasks, replayed int
	path, count := filepath.Join(t.TempDir(), "stats.json"), programCount(20, 300)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		s, p := randomSetup(seed), oracle.GenerateLoops(seed)
		s.Nodes, s.Devices = s.Nodes[:min(len(s.Nodes), 3)], min(s.Devices, 2)
		s.Replay, s.Record, s.Check, s.Budget, s.Shuffle = true, false, false, 0, 0
		if s.Lookahead == "infinite" { // which would hold the loops, and so never replay them
			s.Lookahead = "auto"
		}
		s.more = []celerity.Option{celerity.WithStats(path)}
		if err := s.try(*patience, p); err != nil {
			batch := []*oracle.Program{p}
			if *shrink {
				batch, err = s.shrunk(batch, err)
			}
			t.Fatalf("-seed %d -programs 1 with %+v: %v\n%s", seed, s, err, batch)
		}
		first := readStats(t, path)[0]
		tasks, replayed = tasks+first.Tasks, replayed+first.Replayed
	}
	t.Logf("%d of %d tasks were replayed", replayed, tasks)
	if count >= 20 && replayed < tasks/5 {
		t.Error("too few tasks were replayed to test it")
	}
}

func TestRandomWrongMappersAreCaughtOnEverySplit(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var outcomes [oracle.NeverWrong + 1]atomic.Int64
	trials, ctx := errgroup.WithContext(t.Context())
	trials.SetLimit(4) // a run that fails spends most of its time waiting
	for seed := *firstSeed; seed < *firstSeed+programCount(60, 2000) && ctx.Err() == nil; seed++ {
		trials.Go(func() error {
			expected, err := tryWrongMapper(seed)
			outcomes[expected].Add(1)
			return err
		})
	}
	must(t, trials.Wait())
	t.Logf("%d programs ran, %d were refused, and %d had a mapper of their own",
		outcomes[oracle.Runs].Load(), outcomes[oracle.Refused].Load(), outcomes[oracle.NeverWrong].Load())
}

func tryWrongMapper(seed uint64) (oracle.Outcome, error) {
	random, p := randomSetup(seed), oracle.Generate(seed, 50)
	p.SetsAll = random.Check
	expected := p.Spoil(seed)
	alone := random
	alone.Nodes, alone.Devices = []int{0}, 1
	for _, s := range []setup{alone, random} {
		s.Record = false // the properties of graphs are those of the right mappers
		err := s.try(*patience, p)
		caught := err != nil && strayed.MatchString(err.Error())
		if err != nil && !caught || expected == oracle.Refused && !caught || expected == oracle.Runs && caught {
			return expected, fmt.Errorf("-seed %d -programs 1 with %+v: the outcome should be %d, and the error is %v\n%s", seed, s, expected, err, p)
		}
	}
	return expected, nil
}

var strayed = regexp.MustCompile(`item \[.*\] touches index \[.*(the mapper gives it|another item's)`)
