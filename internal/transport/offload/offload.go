// Package offload describes the collectives that MPI and NCCL carry out
// themselves, and adds them to a transport.
//
// A vendor's collective cannot be cancelled, and what it does when its members
// disagree is undefined. So the members first confirm to each other, by ordinary
// messages, that they are all ready for the same call. Ranks that have diverged
// never get that far, and a call that one member has started can be finished by
// all. Enqueueing NCCL's work ahead of its inputs was rejected for another reason
// too: its kernel would spin until a peer came, while that peer might be waiting
// for a message from an executor that the driver has blocked behind the kernel.
package offload

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A Library has collectives of its own.
type Library uint8

const (
	// MPI works on host memory: even one that sends from a GPU seldom has
	// non-blocking collectives there.
	MPI Library = iota
	// NCCL, or RCCL, works on the memory of each rank's first device.
	NCCL
	libraries
)

func (l Library) String() string { return [libraries]string{"MPI", "NCCL"}[l] }

// A Candidate is an algorithm that a library carries out.
type Candidate struct {
	Name    collective.Algorithm
	Library Library
	// TwoLevel leaves it only the phases inside the nodes.
	TwoLevel bool
}

// Candidates lists them all.
var Candidates = []Candidate{{"mpi", MPI, false}, {"nccl", NCCL, false}, {"two-level-mpi", MPI, true}, {"two-level-nccl", NCCL, true}}

// Named returns the candidate of a name, if it is a vendor's.
func Named(name collective.Algorithm) (Candidate, bool) {
	if i := slices.IndexFunc(Candidates, func(c Candidate) bool { return c.Name == name }); i >= 0 {
		return Candidates[i], true
	}
	return Candidate{}, false
}

// Sums reports whether vendors add a type. NCCL has no integers of 16 bits, and
// Open MPI's vectorised sums of 8 and 16 bits saturate where they should wrap.
func Sums(n reduce.Number) bool { return n >= reduce.Int32 && n <= reduce.Float64 }

// A Scope says which ranks take part in a call.
type Scope uint8

const (
	Job  Scope = iota // all, on more than one node
	Node              // all those of one node
	scopes
)

// A Call is one collective. It is the same on all its members, and never changes.
//
// The data is the members' shares, one after another. An all-gather works in place
// at the destination. A reduce-scatter reads all shares at the source and writes
// the member's own at the destination. An all-reduce has a single share, at both.
type Call struct {
	Library Library
	Scope   Scope
	Kind    collective.Kind
	Number  reduce.Number // that is summed; Int8 in an all-gather
	Counts  []int         // of each share, in numbers; not all 0
}

// Count returns the numbers in all shares.
func (c *Call) Count() (total int) {
	for _, n := range c.Counts {
		total += n
	}
	return total
}

// Even reports whether all shares are equal.
func (c *Call) Even() bool { return slices.Min(c.Counts) == slices.Max(c.Counts) }

func (c *Call) String() string {
	return fmt.Sprintf("%s's %s of %d bytes", c.Library, c.Kind, c.Count()*c.Number.Size())
}

func (c *Call) hash() uint64 {
	return digest.Ints(digest.Ints(0, int(c.Library), int(c.Kind), int(c.Number)), c.Counts...)
}

// A Posting is one member's part in a call. Dst is nil if it gets nothing.
type Posting struct {
	*Call
	Src, Dst unsafe.Pointer
}

// A Piece is a broadcast from the member Root, a reduction to it, or a part of an
// all-reduce. Only the root of a reduction has a Dst.
type Piece struct {
	Root, Count int
	Src, Dst    unsafe.Pointer
}

// Pieces cuts a member's part into pieces of at most so many numbers, for a
// library that cannot take the call whole.
func (p Posting) Pieces(member, most int) (pieces []Piece) {
	size, first := p.Number.Size(), 0
	for root, count := range p.Counts {
		for at := 0; at < count; at += min(most, count-at) {
			piece, offset := Piece{Root: root, Count: min(most, count-at)}, (first+at)*size
			switch p.Kind {
			case collective.AllGather:
				piece.Src, piece.Dst = unsafe.Add(p.Dst, offset), unsafe.Add(p.Dst, offset)
			case collective.AllReduce:
				piece.Src, piece.Dst = unsafe.Add(p.Src, offset), unsafe.Add(p.Dst, offset)
			default:
				piece.Src = unsafe.Add(p.Src, offset)
				if root == member {
					piece.Dst = unsafe.Add(p.Dst, at*size)
				}
			}
			pieces = append(pieces, piece)
		}
		first += count
	}
	return pieces
}

// A Communicator is a library's group of the ranks of one scope. The executor's
// goroutine makes every call, and only Close blocks.
type Communicator interface {
	// Start begins a call, when the one before is done.
	Start(Posting) error
	// Done makes progress, and reports whether the latest call has ended.
	Done() (bool, error)
	// Close is called by all members once none will start anything more. Some may
	// have started a call that this one has only been ready for: that is offered,
	// unless its Call is nil. Afterwards nothing touches the memory of any call.
	Close(offered Posting, failure error) error
}
