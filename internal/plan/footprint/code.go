package footprint

import "github.com/celerity-go/celerity/internal/device/abi"

// A code is the accesses of a kernel's generated code, with what each term depends on.
type code struct {
	*abi.Accesses
	sources []sources // by term
	// searched counts the proofs that have gone into searches for meetings in regions
	// which the program has let its items share.
	searched int
}

// sources says what a term, or several, are made from.
type sources struct {
	// varying has a bit for each axis of the item, and some others that the counters
	// and unknowns share. Terms with no bit in common say nothing of each other.
	varying uint64
	inputs  uint64 // a bit for each of the kernel's Inputs
	counter bool
	unknown bool
}

const itemBits = 1<<3 - 1

func (s *sources) add(other sources) {
	*s = sources{s.varying | other.varying, s.inputs | other.inputs, s.counter || other.counter, s.unknown || other.unknown}
}

func newCode(accesses *abi.Accesses) *code {
	c := &code{Accesses: accesses, sources: make([]sources, len(accesses.Terms))}
	for i := range c.Terms {
		t, s := &c.Terms[i], &c.sources[i]
		switch t.Op {
		case abi.Item:
			s.varying = 1 << t.A
		case abi.Value:
			s.inputs = 1 << t.A
		case abi.Unknown, abi.Counter:
			s.varying, s.counter, s.unknown = (itemBits+1)<<(i%61), t.Op == abi.Counter, t.Op == abi.Unknown
		}
		operands, count := t.Operands()
		s.add(c.sourcesOf(operands[:count]))
	}
	return c
}

func (c *code) sourcesOf(terms []int) (all sources) {
	for _, t := range terms {
		all.add(c.sources[t])
	}
	return all
}

// inputsOf returns the bits of the inputs that an access depends on.
func (c *code) inputsOf(a *abi.Access) uint64 {
	return c.sourcesOf(a.Index).inputs | c.sourcesOf(a.When).inputs
}

// fromData reports whether an index of an access depends on what the kernel reads.
func (c *code) fromData(a *abi.Access) bool { return c.sourcesOf(a.Index).unknown }

func (c *code) fieldOf(a *abi.Access) int { return c.Sites[a.Site].Field }
