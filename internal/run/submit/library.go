package submit

import "github.com/celerity-go/celerity/internal/run/balance"

// Common returns the one T of a stream, which is zero at first. A library keeps in it what all
// of its objects on a queue have in common.
func Common[T any](s *Stream) *T {
	for _, kept := range s.common {
		if t, ok := kept.(*T); ok {
			return t
		}
	}
	t := new(T)
	s.common = append(s.common, t)
	return t
}

// Headroom returns how many times the buffers that are not freed would fit into the devices of
// the job. It is the same on every rank.
func (s *Stream) Headroom() float64 { return sharesInAMove * s.room() }

// Report tells the log and the trace of a move that the library has decided by itself. The
// busiest device had been above the mean by some part.
func (b *Balancer) Report(cuts []int, excess float64) {
	b.stream.reportMove(b.name, b.stream.usersCall(), &balance.Move{Cuts: balance.Cuts{cuts}, Excess: excess})
}

// SetSlabs says where the library now cuts the first axis of its ranges. Other kernels on the
// buffers that those use may follow.
func (b *Balancer) SetSlabs(cuts []int) {
	if s := b.stream; s.enter() {
		defer s.leave()
		s.thickest = max(s.thickest, float64(widest(cuts)*(len(cuts)-1))/float64(cuts[len(cuts)-1]))
		if s.splitter.chooser.SetSlabs(cuts) {
			s.templates.forget()
		}
	}
}
