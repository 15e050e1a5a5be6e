package footprint

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A sharing says how far the mappers alone keep a writer's items apart.
type sharing uint8

const (
	exclusive sharing = iota // each item has elements of its own
	// trusted is a user's own mapper, under which an item may touch all of its chunk's region.
	trusted
	// separable means that the items of a smallest chunk share a region, because an
	// option such as Split1D or Multiple has made the chunk larger than an item.
	separable
	// declared is the same, under a mapper that would not keep single items apart either.
	declared
	// undeclared means that items share a region because the runtime will not cut an
	// axis along which regions overlap, as with Slice(1) over a range of rows and columns.
	undeclared
)

// eachWriterPair visits the pairs of fields that write one buffer, each with itself too.
func (s *Study) eachWriterPair(visit func(i, j int)) {
	for i := range s.uses {
		for j, other := range s.uses[:i+1] {
			if u := &s.uses[i]; u.mode.Writes() && other.mode.Writes() && u.first == other.first {
				visit(i, j)
			}
		}
	}
}

// checkCuts refuses a task in which two chunks of some job would write the same element.
func (s *Study) checkCuts(t *task.Task) (err error) {
	dictates := func(field int) bool {
		_, listed := mapping.AsPerDevice(s.uses[field].mapper)
		return listed
	}
	s.eachWriterPair(func(i, j int) {
		if dictates(i) || dictates(j) { // its task has no other chunks than those that the command generator compares
			return
		}
		for axis, cut := range s.cuts {
			if cut && err == nil {
				if o := s.findOverlap(i, j, axis, s.split.Unit[axis]); !o.common.Empty() {
					err = t.Overlap(i, o.chunks[0], o.chunks[1], o.common)
				}
			}
		}
	})
	return err
}

type overlap struct {
	chunks [2]grid.Box
	common grid.Region
}

// findOverlap cuts the range along an axis, and looks for two chunks that have an
// element in common, one through field i and one through field j.
func (s *Study) findOverlap(i, j, axis, unit int) overlap {
	rng, bounds := s.split.Range, s.uses[i].bounds
	if m, builtIn := s.uses[i].mapper.(mapping.Affine); builtIn && s.uses[j].mapper == mapping.Mapper(m) && m.Separates(rng.Dims(), bounds.Dims()) {
		return overlap{}
	}
	var probes [mostCuts]struct {
		chunk   grid.Box
		regions [2]grid.Region
	}
	cuts := probingCuts(mapping.CeilDiv(rng.Len(axis), unit))
	if len(cuts) <= 2 { // a single chunk has no rival
		return overlap{}
	}
	sides := 1
	if i != j {
		sides = 2
	}
	for n := range len(cuts) - 1 {
		own := &probes[n]
		own.chunk = rng.With(axis, rng.Lo(axis)+cuts[n]*unit, min(rng.Lo(axis)+cuts[n+1]*unit, rng.Hi(axis)))
		own.regions[0] = s.distribution(i).Of(own.chunk, bounds)
		own.regions[1] = own.regions[0]
		if i != j {
			own.regions[1] = s.distribution(j).Of(own.chunk, bounds)
		}
		for e := range n {
			for side := range sides {
				if common := own.regions[side].Intersect(probes[e].regions[1-side]); !common.Empty() {
					return overlap{[2]grid.Box{probes[e].chunk, own.chunk}, common}
				}
			}
		}
	}
	return overlap{}
}

const mostCuts = 12

// probingCuts returns where to cut so many units, with both ends. Neighbouring cuts find
// halos and mappers that round, and the long parts between them all that reaches far.
// For a built-in mapper that is every overlap; what a user's own does at other cuts is
// refused in the jobs that have them.
func probingCuts(units int) []int {
	cuts := (&[mostCuts]int{0, 1, 2, 3, units / 4, units/2 - 1, units / 2, units/2 + 1, units - units/4, units - 2, units - 1, units})[:]
	slices.Sort(cuts)
	return slices.DeleteFunc(slices.Compact(cuts), func(cut int) bool { return cut < 0 || cut > units })
}

func (s *Study) sharingOf(i, j int) sharing {
	overlaps := func(unit [3]int) bool {
		for axis := range s.split.Range.Dims() {
			if !s.findOverlap(i, j, axis, unit[axis]).common.Empty() {
				return true
			}
		}
		return false
	}
	switch {
	case s.uses[i].rule == nil || s.uses[j].rule == nil:
		return trusted
	case overlaps(s.grain):
		return undeclared
	case overlaps(s.split.Step):
		return declared
	}
	for axis, unit := range s.grain {
		if unit > s.split.Step[axis] && s.count(axis) > 1 {
			return separable
		}
	}
	return exclusive
}

// A rivalry is a store and another access, through accessors that write, by which two
// items might meet at one element.
type rivalry struct {
	store, other *abi.Access
	sharing
}

func (s *Study) studyWrites() {
	s.eachWriterPair(func(i, j int) {
		shared := s.sharingOf(i, j)
		s.uses[i].shared, s.uses[j].shared = max(s.uses[i].shared, shared), max(s.uses[j].shared, shared)
		if shared == exclusive || s.code == nil {
			return
		}
		for _, store := range s.accessesOf(true, i, j) {
			for _, other := range s.accessesOf(false, i+j-s.code.fieldOf(store)) {
				if shared == trusted && (s.code.fromData(store) || s.code.fromData(other)) {
					continue // whatever a proof showed, the task would run as it is
				}
				if !s.keepApart(other, store) {
					s.rivals = append(s.rivals, rivalry{store, other, shared})
					s.depends |= s.code.inputsOf(store) | s.code.inputsOf(other)
				}
			}
		}
	})
}

// accessesOf returns the accesses through some fields, or just the stores.
func (s *Study) accessesOf(onlyStores bool, fields ...int) (all []*abi.Access) {
	for i := range s.code.List {
		if a := &s.code.List[i]; (a.Writes || !onlyStores) && slices.Contains(fields, s.code.fieldOf(a)) {
			all = append(all, a)
		}
	}
	return all
}

// judgeWrites refuses two items that are sure to write one element, or to read and
// write it through one accessor. Where that is only possible, and the options do not say
// that it is meant, it holds each item to its own elements, or refuses if it has none.
func (s *Study) judgeWrites(t *task.Task, v *Verdict) error {
	for i, u := range s.uses {
		// Nothing can be proved of a kernel without generated code, so its items take turns.
		v.Checks[i].InOrder = s.code == nil && u.shared == undeclared
	}
	for _, r := range s.rivals {
		if s.code.inputsOf(r.store)|s.code.inputsOf(r.other) != 0 && s.keepApart(r.other, r.store) {
			continue
		}
		field, wary := s.code.fieldOf(r.other), r.sharing == undeclared || r.sharing != trusted && !r.other.Writes
		fromData := s.code.fromData(r.store) || s.code.fromData(r.other)
		var m meeting
		var met bool
		if !fromData {
			m, met = s.searchMeeting(r)
		}
		switch {
		case met && m.surely:
			return s.race(t, r.other, m, r.advice())
		case !wary || !met && !fromData || met && s.readsPivot(r):
		case r.sharing == separable:
			v.Checks[field], v.Checks[s.code.fieldOf(r.store)] = s.confined(field), s.confined(s.code.fieldOf(r.store))
		case met:
			return s.race(t, r.other, m, r.advice())
		default:
			return t.Errorf(field, "at %s: several items share a region of %s under this mapper, and an index that comes from data may take two of them to one element; items run in no order, so %s",
				s.code.Sites[r.other.Site].Line, t.Accesses[field].Buffer, r.advice())
		}
	}
	return nil
}

// readsPivot reports whether a rival loads from a place that the kernel's values pick, as
// Floyd and Warshall's items do. Their stores depend on data, and leave the pivot alone.
func (s *Study) readsPivot(r rivalry) bool {
	return !r.other.Writes && slices.ContainsFunc(r.other.Index, func(term int) bool {
		return s.code.sources[term].inputs != 0 && s.code.sources[term].varying == 0
	})
}

func (r *rivalry) advice() string {
	switch {
	case !r.other.Writes:
		return "read the values from before the task through a second accessor, " + ownElements
	case r.sharing == undeclared:
		return ownElements + "; if no two items ever write the same element, say so with Split1D()"
	}
	return ownElements
}

const ownElements = "let each item write elements of its own, or add with Reduce or Accumulate"

// confined returns the check that allows an item only what the mapper would give it alone.
func (s *Study) confined(field int) access.Check {
	u := &s.uses[field]
	if u.itemRule == nil {
		u.itemRule = access.NewRule(u.mapper.(mapping.Affine), s.split.Range, s.split.Step, s.split.Step, u.bounds)
	}
	return access.Check{Unproved: math.MaxUint64, Rule: u.itemRule}
}
