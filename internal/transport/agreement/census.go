package agreement

import (
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/device/hostmem"
)

// A Census gives every rank the same numbers, of which each rank knows a few.
//
// Unlike other agreements it never has to be waited for, since a program must not hang for the
// sake of a measurement. It takes three exchanges. Each rank answers a roll call when its program
// has come to the census, and comes to a meeting when its kernels have, as late as it likes. Once
// all have done both, they pass the numbers round, which needs nothing of their programs or their
// tasks. A rank may abandon the census until then. It knows the outcome at once, since it has yet
// to speak in the last exchange, and will call the census off there.
type Census struct {
	// Numbers are not negative. Each becomes the greatest that any rank has given.
	Numbers []float32
	// These are the agreements to enter. The roll call also finds ranks that have diverged,
	// whose kernels may never end.
	RollCall, Meeting Agreement
	// Ended is rung once, when the Numbers are there or CalledOff is set.
	Ended     bell.Bell
	CalledOff bool
	// Nudged is set by the program once it has asked the executor whether to abandon the census.
	// The executor may come to that at any later time.
	Nudged bool
	// Admit is called when the census reaches the executor, and Fill when the kernels
	// before it have run. The executor's goroutine calls both, and Fill sets the Numbers, as
	// they were at a time of package clock.
	Admit func()
	Fill  func(at time.Duration)

	passing   Agreement
	abandoned bool
	met, over bool
}

// NewCensus returns a census of so many numbers.
func NewCensus(numbers int) *Census {
	return &Census{Numbers: make([]float32, numbers), Ended: bell.New()}
}

// CloseInto makes a census the next three agreements. It must be new, or have ended without
// being nudged or called off.
func (l *Ledger) CloseInto(c *Census) {
	for _, a := range [...]*Agreement{&c.RollCall, &c.Meeting, &c.passing} {
		l.closeInto(a)
		a.Census, a.Early = c, false
	}
	c.met, c.over = false, false
}

// Abandon calls the census off, and reports whether it was in time for that. Only the
// executor's goroutine may call it.
func (c *Census) Abandon() bool {
	if c.met || c.abandoned {
		return false
	}
	c.abandoned, c.CalledOff = true, true
	c.Ended.Ring()
	return true
}

// Over reports whether all exchanges have ended. Only the executor's goroutine may call it.
func (c *Census) Over() bool { return c.over }

// A sheet is the memory of the messages that pass the numbers of a census round. Each of its
// halves begins with a further number, which is 1 if a rank has abandoned the census.
type sheet struct{ mine, theirs []float32 }

const numberBytes = int(unsafe.Sizeof(float32(0)))

func (s *sheet) free() error {
	return hostmem.Free(unsafe.Pointer(&s.mine[0]), 2*len(s.mine)*numberBytes)
}

// takeSheet returns a sheet with the rank's own numbers. All the censuses of a job have equally many.
func (p *Protocol) takeSheet(c *Census) (*sheet, error) {
	if len(p.spareSheets) == 0 {
		n := 1 + len(c.Numbers)
		memory, err := hostmem.Alloc(2 * n * numberBytes)
		if err != nil {
			return nil, err
		}
		both := unsafe.Slice((*float32)(memory), 2*n)
		p.sheets = append(p.sheets, &sheet{both[:n], both[n:]})
		p.spareSheets = append(p.spareSheets, p.sheets[len(p.sheets)-1])
	}
	s := p.spareSheets[len(p.spareSheets)-1]
	p.spareSheets = p.spareSheets[:len(p.spareSheets)-1]
	s.mine[0] = 0
	if c.abandoned {
		s.mine[0] = 1
	}
	copy(s.mine[1:], c.Numbers)
	return s, nil
}

// advance takes a census on from one of its exchanges, which has ended. Only the last has a sheet.
func (p *Protocol) advance(c *Census, s *sheet) error {
	if s == nil {
		c.met = c.RollCall.Reached && c.Meeting.Reached
		if !c.met {
			return nil
		}
		return p.Enter(&c.passing)
	}
	p.spareSheets, c.over = append(p.spareSheets, s), true
	if !c.abandoned {
		c.CalledOff = s.mine[0] > 0
		copy(c.Numbers, s.mine[1:])
		c.Ended.Ring()
	}
	return nil
}
