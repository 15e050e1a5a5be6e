package inproc

import (
	"math/rand/v2"

	"github.com/celerity-go/celerity/internal/transport"
)

// A shuffler delays both the posting of messages and the news that they are
// done. Time is counted in polls, and it asks for more while it holds anything.
type shuffler struct {
	*endpoint
	random     *rand.Rand
	unposted   []delayed[half]
	unreported []delayed[int]
}

type delayed[T any] struct {
	value T
	polls int
}

func newShuffler(e *endpoint, seed uint64) *shuffler {
	return &shuffler{endpoint: e, random: rand.New(rand.NewPCG(seed, uint64(e.info.Rank)))}
}

// delay is mostly short, and now and then long enough for much to overtake.
func (s *shuffler) delay() int { return s.random.IntN(1 << s.random.IntN(8)) }

func (s *shuffler) Send(m transport.Message) error    { return s.hold(half{m, true}) }
func (s *shuffler) Receive(m transport.Message) error { return s.hold(half{m, false}) }

func (s *shuffler) hold(h half) error {
	if err := s.info.Check(h.Message); err != nil {
		return err
	}
	if !h.sends {
		memory := h.memory()
		for i := range memory {
			memory[i] = 0xdb
		}
	}
	s.unposted = append(s.unposted, delayed[half]{h, s.delay()})
	s.wake()
	return nil
}

func (s *shuffler) Poll(done []int) ([]int, error) {
	for _, h := range tick(&s.unposted, nil) {
		if err := s.post(h); err != nil {
			return done, err
		}
	}
	ids, err := s.endpoint.Poll(nil)
	if err != nil {
		return done, err
	}
	for _, id := range ids {
		s.unreported = append(s.unreported, delayed[int]{id, s.delay()})
	}
	done = tick(&s.unreported, done)
	if len(s.unposted)+len(s.unreported) > 0 {
		s.wake()
	}
	return done, nil
}

// tick counts one poll, and moves the values whose time has come to due.
func tick[T any](held *[]delayed[T], due []T) []T {
	kept := (*held)[:0]
	for _, d := range *held {
		if d.polls == 0 {
			due = append(due, d.value)
		} else {
			kept = append(kept, delayed[T]{d.value, d.polls - 1})
		}
	}
	*held = kept
	return due
}
