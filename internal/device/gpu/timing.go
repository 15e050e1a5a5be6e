package gpu

import (
	"time"

	"github.com/celerity-go/celerity/internal/base/clock"
)

var roleNames = [roles]string{kernels: "kernels", uploads: "uploads", downloads: "downloads", deviceCopies: "copies", zeroing: "zeroing"}

// LaneName names the Lane of a timed op that ran on a device.
func LaneName(lane int) string {
	if lane%2 == priority(true) {
		return roleNames[lane/2] + ", urgent"
	}
	return roleNames[lane/2]
}

const (
	// anchorLife keeps differences short: the driver gives them as a float32.
	anchorLife = 100 * time.Millisecond
	// creep is one part in so many, and more than two quartz clocks drift apart.
	creep = 5000
)

// An anchor ties a GPU's clock to the host's. It is an event that the GPU has
// passed, and the host's time at which it is taken to have done so.
//
// Synchronising the clocks would block the executor, so the anchor is corrected
// instead by what is certain: a step began after it was issued, and ended before
// it was seen to. The anchor creeps later, so that it stays against the second
// bound. That one is tight whenever the executor is polling.
type anchor struct {
	event       Event
	at, checked time.Duration
}

// place returns the host's times for a step that ended so long after the anchor,
// and lasted so long.
func (a *anchor) place(sinceAnchor, lasted, issued, seen time.Duration) (began, ended time.Duration) {
	lasted = min(max(lasted, 0), seen-issued)
	ended = min(max(a.at+(seen-a.checked)/creep+sinceAnchor, issued+lasted), seen)
	a.at, a.checked = ended-sinceAnchor, seen
	return ended - lasted, ended
}

// markBeginning records where a step starts on its stream, if ops are timed.
func (b *backend) markBeginning(s *step) error {
	if !b.timed || s.op == nil {
		return nil
	}
	l := s.lane
	for len(l.beginnings) <= s.slot {
		event, err := b.driver.NewEvent(true)
		if err != nil {
			return err
		}
		l.beginnings = append(l.beginnings, event)
	}
	s.issuedAt = clock.Now()
	return b.driver.Record(l.beginnings[s.slot], l.stream)
}

// measure times a step that its GPU, the active one, has just been seen to finish.
func (b *backend) measure(s *step) error {
	l, a, seen := s.lane, &s.lane.device.anchor, clock.Now()
	lasted, err := b.driver.Elapsed(l.beginnings[s.slot], s.event())
	if err != nil {
		return err
	}
	var sinceAnchor time.Duration
	renew := a.event == nil
	if renew {
		a.at, a.checked = seen, seen
		a.event, err = b.driver.NewEvent(true)
	} else {
		sinceAnchor, err = b.driver.Elapsed(a.event, s.event())
	}
	if err != nil {
		return err
	}
	began, ended := a.place(sinceAnchor, lasted, s.issuedAt, seen)
	if renew || sinceAnchor > anchorLife {
		a.event, l.events[s.slot], a.at = s.event(), a.event, ended
	}
	s.ran(began, ended)
	if s.op.Lane < 0 {
		s.op.Lane = l.number
	}
	return nil
}

// ran widens the times of a step's op.
func (s *step) ran(began, ended time.Duration) {
	s.op.Began, s.op.Ended = min(s.op.Began, began), max(s.op.Ended, ended)
}
