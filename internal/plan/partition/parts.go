package partition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

// Parts is a set of the axes and levels of partitioning. A study switches one off
// to see what it adds.
type Parts uint8

const (
	Primitive      Parts = 1 << iota // off: only rings
	Group                            // off: no phases inside and between nodes
	Workload                         // off: no pieces
	OperationLevel                   // off: no pieces, and a collective's phases take turns
	LayerLevel                       // off: kernels and messages go in the order in which they become ready
	ModelLevel                       // off: no memory budget, so one micro-batch at a time
)

// PartNames are in the order of their bits.
var PartNames = []string{"primitive", "group", "workload", "operation", "layer", "model"}

// Has reports whether any of some parts is in the set.
func (p Parts) Has(some Parts) bool { return p&some != 0 }

// Set adds the parts that a list names.
func (p *Parts) Set(list string) error {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i := slices.Index(PartNames, name)
		if i < 0 {
			return fmt.Errorf("%q is no part of partitioning; the parts are %s", name, strings.Join(PartNames, ", "))
		}
		*p |= 1 << i
	}
	return nil
}

func (p Parts) String() string {
	var names []string
	for i, name := range PartNames {
		if p.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// Orders reports whether what is needed sooner goes first.
func (p *Planner) Orders() bool { return !p.Whole && !p.Without.Has(LayerLevel) }

// restricted returns a choice among what the parts that are switched off leave.
func (p *Planner) restricted(choose func(collective.Problem) collective.Choice) func(collective.Problem) collective.Choice {
	allowed := func(a collective.Algorithm) bool {
		ring := a == collective.Ring || a == collective.TwoLevelRing
		grouped := a == collective.TwoLevel || a == collective.TwoLevelRing
		return (ring || !p.Without.Has(Primitive)) && !(grouped && p.Without.Has(Group))
	}
	return func(problem collective.Problem) collective.Choice {
		best, least := choose(problem), 0.0
		if !allowed(best.Algorithm) {
			for _, a := range collective.Algorithms {
				c := (&collective.Dispatcher{Forced: a, Links: &p.Costs.Links}).Choose(problem)
				if seconds := p.Costs.Links.Seconds(problem, c); allowed(a) && (least == 0 || seconds < least) {
					best, least = c, seconds
				}
			}
		}
		if p.Without.Has(OperationLevel) {
			best.Segments = 1
		}
		return best
	}
}
