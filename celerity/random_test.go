package celerity_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/oracle"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first random program")
	programs  = flag.Uint64("programs", 0, "how many random programs to run")
)

// A setup is a random way to run a program.
type setup struct {
	Ranks, Devices, Threads int
	Lookahead               string
	Overlap, Replay, Record bool
	Check                   bool
	Shuffle                 uint64
}

func randomSetup(seed uint64) setup {
	r := rand.New(rand.NewPCG(seed, 1))
	return setup{
		Ranks: 1 + r.IntN(5), Devices: 1 + r.IntN(3), Threads: 1 + r.IntN(4)/3,
		Lookahead: []string{"auto", "auto", "none", "infinite"}[r.IntN(4)],
		Overlap:   r.IntN(4) > 0, Replay: r.IntN(4) > 0, Record: r.IntN(3) == 0, Shuffle: r.Uint64N(2) * seed, Check: r.IntN(8) == 0,
	}
}

func (s setup) try(p *oracle.Program) error {
	want := p.Interpret()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	races := make(chan error, s.Ranks)
	opts := []celerity.Option{
		celerity.WithRanks(s.Ranks), celerity.WithDevices(s.Devices), celerity.WithThreads(s.Threads), celerity.WithLookahead(s.Lookahead),
		celerity.WithOverlap(s.Overlap), celerity.WithEagerOverlap(), celerity.WithReplay(s.Replay),
		celerity.WithShuffledMessages(s.Shuffle), celerity.WithLog(slog.LevelError), celerity.WithCheck(s.Check),
	}
	if s.Record {
		opts = append(opts, celerity.WithSanityChecks(func(err error) { races <- err }))
	}
	defer time.AfterFunc(2*time.Minute, func() { panic(fmt.Sprintf("this hangs with %+v:\n%s", s, p)) }).Stop()
	err := celerity.Run(ctx, func(q *celerity.Queue) error {
		got, err := p.Submit(q)
		for i := range got {
			if !slices.Equal(got[i], want[i]) {
				return fmt.Errorf("fence %d of %d is\n%x, not\n%x", i, len(got), got[i], want[i])
			}
		}
		return err
	}, opts...)
	close(races)
	return errors.Join(err, <-races)
}

func TestRandomProgramsAgreeWithTheInterpreter(t *testing.T) {
	count := *programs
	if count == 0 {
		count = 400
		if os.Getenv("CELERITY_TEST_LONG") == "1" {
			count = 5_000
		}
		if onGPU() {
			count /= 20
		}
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		p, s := oracle.Generate(seed), randomSetup(seed)
		if err := s.try(p); err != nil {
			p = p.Shrink(func(smaller *oracle.Program) bool {
				failure := s.try(smaller)
				if failure != nil {
					err = failure
				}
				return failure != nil
			})
			t.Fatalf("-seed %d with %+v: %v\n%s", seed, s, err, p)
		}
	}
}
