package gpu

import (
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A role is the kind of work that a lane of a device takes. Keeping the kinds
// apart keeps a copy from queueing behind unrelated work that has to wait.
type role uint8

const (
	kernels role = iota // also fills and library calls
	uploads
	downloads
	deviceCopies // on the device that sends
	zeroing      // never waits for anything
	roles
)

// depth is how many steps a stream may hold. CUDA blocks the caller at about a
// thousand commands, and a step is a few.
const depth = 128

// chainLength is how many chained launches may share an event. Recording one takes
// the host and the GPU about as long as a short kernel does.
const chainLength = 16

// A lane runs steps in the order in which they became ready.
type lane struct {
	device  *logical // nil on the host
	number  int      // what LaneName takes
	stream  Stream
	ready   fifo.Queue[*step] // waiting for room on the stream, or for Poll
	flying  fifo.Queue[*step] // on the stream
	stirred bool              // it is in backend.stirred
	// unmarked are the newest steps on the stream, which no event follows yet.
	unmarked []*step

	// The steps on the stream take the slots in turn.
	nextSlot   int
	events     []Event
	beginnings []Event                    // only if ops are timed
	faults     *[depth]launch.FaultRecord // pinned; nil until the first launch

	scratch      unsafe.Pointer // shared by the lane's launches, which never overlap
	scratchBytes int
}

func (l *lane) onHost() bool { return l.device == nil }

func priority(urgent bool) int {
	if urgent {
		return 0
	}
	return 1
}

// lane returns a lane of a device, or of the host if d is nil.
func (b *backend) lane(d *logical, r role, urgent bool) (*lane, error) {
	if d == nil {
		return &b.host[priority(urgent)], nil
	}
	l := &d.lanes[r][priority(urgent)]
	if *l == nil {
		if err := b.activate(d.card); err != nil {
			return nil, err
		}
		stream, err := b.driver.NewStream(urgent)
		if err != nil {
			return nil, fmt.Errorf("%w, on %v", err, d)
		}
		*l = &lane{device: d, number: 2*int(r) + priority(urgent), stream: stream}
		b.lanes = append(b.lanes, *l)
	}
	return *l, nil
}

func (b *backend) stir(l *lane) {
	if !l.stirred && !l.onHost() && l.ready.Len() > 0 {
		l.stirred = true
		b.stirred = append(b.stirred, l)
	}
}

// issueReady puts every step that can go onto its stream.
func (b *backend) issueReady() error {
	for i := 0; i < len(b.stirred); i++ { // issuing stirs more lanes
		l := b.stirred[i]
		for l.ready.Len() > 0 && l.flying.Len() < depth {
			s := l.ready.Pop()
			if err := b.issue(s); err != nil {
				return s.blame(err)
			}
			for _, next := range s.onIssue {
				b.unblock(next)
			}
		}
		l.stirred = false
	}
	b.stirred = b.stirred[:0]
	return nil
}

func (b *backend) issue(s *step) error {
	l := s.lane
	for _, r := range s.after {
		if !r.finished() && r.step.lane != l {
			if err := b.waitFor(r.step, l); err != nil {
				return err
			}
		}
	}
	if err := b.use(l.device.card); err != nil {
		return err
	}
	if err := b.takeSlot(s); err != nil {
		return err
	}
	if err := b.enqueue(s); err != nil {
		return err
	}
	s.issued = true
	l.flying.Push(s)
	l.unmarked = append(l.unmarked, s)
	if s.op != nil && s.op.Chained && !b.timed && len(l.unmarked) < chainLength {
		return nil
	}
	return b.mark(s)
}

// mark makes sure that an event follows a step that is on its stream. A new one
// also stands for all the steps before it that have none.
func (b *backend) mark(s *step) error {
	if s.marker != nil {
		return nil
	}
	l := s.lane
	last := l.unmarked[len(l.unmarked)-1]
	for _, earlier := range l.unmarked {
		earlier.marker = last
	}
	l.unmarked = l.unmarked[:0]
	if err := b.use(l.device.card); err != nil {
		return err
	}
	return b.driver.Record(s.event(), l.stream)
}

// waitFor makes a lane's later work follow a step of another stream.
func (b *backend) waitFor(earlier *step, l *lane) error {
	if err := b.mark(earlier); err != nil {
		return err
	}
	if err := b.use(l.device.card); err != nil {
		return err
	}
	return b.driver.Wait(l.stream, earlier.event())
}

func (b *backend) takeSlot(s *step) error {
	l := s.lane
	if l.flying.Len() == 0 {
		l.nextSlot = 0 // so that a lane that is seldom busy makes few events
	}
	s.slot, l.nextSlot = l.nextSlot, (l.nextSlot+1)%depth
	if s.slot == len(l.events) {
		event, err := b.driver.NewEvent(b.timed)
		if err != nil {
			return err
		}
		l.events = append(l.events, event)
	}
	return nil
}

// event returns the event that follows a marked step.
func (s *step) event() Event { return s.lane.events[s.marker.slot] }

func (b *backend) enqueue(s *step) error {
	if s.action == launching {
		return b.enqueueLaunch(s) // it begins once the kernel is compiled
	}
	if err := b.markBeginning(s); err != nil {
		return err
	}
	switch s.action {
	case copying:
		return b.enqueueCopy(s.lane, &s.copy)
	case filling:
		return b.enqueueFill(s)
	default:
		return b.enqueueCall(s)
	}
}

// collect finishes the steps that the GPUs have carried out.
func (b *backend) collect(done []*device.Op) ([]*device.Op, error) {
	for {
		before, overtaken := b.inFlight, false
		for _, l := range b.lanes {
			for l.flying.Len() > 0 {
				s := l.flying.Front()
				if !s.predecessorsFinished() {
					overtaken = true
					break
				}
				if ok, err := b.succeeded(s); err != nil {
					return done, s.blame(err)
				} else if !ok {
					break
				}
				done = b.finish(l.flying.Pop(), done)
				b.stir(l)
			}
		}
		if !overtaken || b.inFlight == before {
			return done, nil
		}
	}
}

func (b *backend) succeeded(s *step) (bool, error) {
	reached, err := b.reached(s)
	if reached && s.action == launching {
		err = fault(s)
	}
	if reached && err == nil && b.timed && s.op != nil {
		err = b.measure(s)
	}
	return reached, err
}

// reached reports whether the GPU is known to have carried out a step.
func (b *backend) reached(s *step) (_ bool, err error) {
	if err := b.mark(s); err != nil || s.marker.reached {
		return err == nil, err
	}
	if err := b.use(s.lane.device.card); err != nil {
		return false, err
	}
	s.marker.reached, err = b.driver.Reached(s.event())
	return s.marker.reached, err
}

// runHost carries out host steps worth about one piece.
func (b *backend) runHost(done []*device.Op) []*device.Op {
	budget := pieceBytes
	for i := range b.host {
		for l := &b.host[i]; budget > 0 && l.ready.Len() > 0; {
			s := l.ready.Pop()
			if b.timed {
				s.issuedAt = clock.Now()
			}
			if s.action == copying {
				s.copy.OnHost()
				budget -= max(s.copy.Width, rowCost) * s.copy.Rows * s.copy.Planes
			} else {
				s.fill.OnHost()
				budget -= s.fill.Count * len(s.fill.Pattern)
			}
			if b.timed {
				s.ran(s.issuedAt, clock.Now())
			}
			done = b.finish(s, done)
		}
	}
	return done
}
