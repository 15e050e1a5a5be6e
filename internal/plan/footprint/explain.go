package footprint

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A stray is an access that an item may not make.
type stray struct {
	field int
	line  string
	item  [3]int
	element
	allowed grid.Region
}

// Explain is t.Explain for an error from running a task. If that is an access.Stray, it
// names the field, the buffer, and a mapper that would do.
func Explain(t *task.Task, err error) error {
	found, ok := errors.AsType[*access.Stray](err)
	if !ok || t.Kernel == nil {
		return t.Explain(err)
	}
	s := new(Examiner).prepare(new(Study), t, [3]bool{})
	s.readInputs(t, t.Args)
	explained := stray{field: found.Field, line: found.Line, item: found.Item, element: element{index: found.Index}}
	if u := &s.uses[found.Field]; u.rule != nil {
		explained.allowed = s.regionOf(found.Field, found.Item)
	} else {
		explained.allowed = s.distribution(found.Field).Of(s.split.ChunkAround(found.Item), u.bounds)
	}
	return s.explain(t, explained)
}

func (s *Study) explain(t *task.Task, found stray) error {
	b := t.Accesses[found.field].Buffer
	if b.Library.Misuse != nil {
		return t.Explain(fmt.Errorf("at %s: %s", found.line, b.Library.Misuse(found.index)))
	}
	finding := fmt.Sprintf("item %v touches index %s", found.item[:s.split.Range.Dims()], found.format(b.Bounds.Dims()))
	if !found.box(b.Bounds).Overlaps(b.Bounds) {
		advice := "narrow the range, or test the index first"
		if s.uses[found.field].mode == access.Read {
			advice = "narrow the range, test the index first, or read with Clamped or Wrapped"
		}
		return t.Errorf(found.field, "at %s: %s, outside %s, whose bounds are %s; no mapper allows that, so %s", found.line, finding, b, b.Bounds, advice)
	}
	if found.exact() && found.allowed.Contains(found.index[:]...) { // the item was confined
		return t.Errorf(found.field, "at %s: %s of %s, which is another item's; items run in no order, so %s", found.line, finding, b, ownElements)
	}
	advice := s.advise(found)
	if t.Kernel.Code != nil && t.Kernel.Code.Grouped() && s.split.Step == [3]int{1, 1, 1} {
		advice = "if each group covers a tile of the range, give the tile's size with Stride; otherwise " + advice
	}
	given := "nothing"
	if !found.allowed.Empty() {
		given = "only " + abridged(found.allowed)
	}
	return t.Errorf(found.field, "at %s: the mapper is too small: %s of %s, and the mapper gives it %s; %s", found.line, finding, b, given, advice)
}

func (e element) format(dims int) string {
	indices := make([]string, dims)
	for d := range indices {
		indices[d] = "*"
		if !e.unknown[d] {
			indices[d] = fmt.Sprint(e.index[d])
		}
	}
	return fmt.Sprint(indices)
}

func abridged(r grid.Region) string {
	const most = 8
	if boxes := len(slices.Collect(r.Boxes())); boxes > most {
		return fmt.Sprintf("%d boxes within %s", boxes, r.Bounds())
	}
	return r.String()
}

// advise names a mapper that allows all the accesses through a field. For one that
// writes it never names a mapper under which chunks would overlap.
func (s *Study) advise(found stray) string {
	u := &s.uses[found.field]
	spec := mapping.Spec{Dims: u.bounds.Dims()}
	for d := range spec.Dims {
		spec.Axes[d] = s.coveringAxis(found, d)
	}
	wouldDo := " would do"
	if s.code == nil {
		wouldDo += " for this access"
	}
	switch {
	case !u.mode.Writes():
		return "rangemapper." + s.spelt(spec, found) + wouldDo
	case s.keepsChunksApart(spec):
		return "rangemapper." + speltAxes(spec) + wouldDo
	case u.mode == access.ReadWrite && s.code != nil && !slices.ContainsFunc(s.accessesOf(true, found.field), func(a *abi.Access) bool { return !s.provesReach(a) }):
		return "chunks may not write the same elements, so keep this mapper for writing, and read through a second accessor with rangemapper." + s.spelt(spec, found)
	}
	return "no wider mapper would do, since chunks may not write the same elements: let each item read what it needs and write elements of its own, or add with Reduce or Accumulate"
}

func (s *Study) keepsChunksApart(spec mapping.Spec) bool {
	var followed [3]bool
	for _, a := range spec.Axes[:spec.Dims] {
		if a.Source == mapping.Follows && a.Div == 1 && a.Lo+a.Hi == 0 {
			followed[a.From] = true
		}
	}
	for axis, ok := range followed {
		if !ok && s.count(axis) > 1 {
			return false
		}
	}
	return true
}

// coveringAxis returns the narrowest axis of a mapper that holds the indices on axis d.
// It guesses halos from the witnesses, and takes the axis whole unless it proves one.
func (s *Study) coveringAxis(found stray, d int) (best mapping.Axis) {
	u := &s.uses[found.field]
	var candidates []mapping.Axis
	if m, builtIn := u.mapper.(mapping.Affine); builtIn && m.Spec().Axes[d].Source == mapping.Follows {
		candidates = append(candidates, m.Spec().Axes[d])
	}
	for axis := range s.split.Range.Dims() {
		candidates = append(candidates, mapping.Identity(axis))
	}
	narrowest := (u.bounds.Len(d) + 1) / 2 // a wider halo is no better than the whole axis
	for _, a := range candidates {
		for _, a.Periodic = range []bool{false, true} {
			if a, ok := s.withHalo(found, d, a); ok && a.Lo+a.Hi < narrowest {
				best, narrowest = a, a.Lo+a.Hi
			}
		}
	}
	return best
}

func (s *Study) withHalo(found stray, d int, a mapping.Axis) (_ mapping.Axis, ok bool) {
	var spec mapping.Spec
	spec.Axes[d] = a
	w := &s.ruleOf(mapping.New(spec), s.uses[found.field].bounds).Windows[d]
	w.Below, w.Above = math.MinInt, math.MinInt
	include := func(item [3]int, index int) {
		lo, hi := w.Core(item[w.From])
		if w.Periodic {
			index -= mapping.FloorDiv(index-lo+w.Length/2, w.Length) * w.Length
		}
		w.Below, w.Above = max(w.Below, lo-index), max(w.Above, index+1-hi)
	}
	if found.unknown[d] {
		return a, false
	}
	include(found.item, found.index[d])
	var accesses []*abi.Access
	if s.code != nil {
		accesses = s.accessesOf(false, found.field)
	}
	for _, access := range accesses {
		s.eachWitness(func(item [3]int) bool {
			for _, turn := range turnsOf(access) {
				s.prover.pin(item, turn)
				if _, maybe := s.prover.made(access); maybe && !s.prover.element(access).unknown[d] {
					include(item, s.prover.element(access).index[d])
				}
			}
			return true
		})
	}
	if w.Below+w.Above < 0 { // the core is wider than the accesses
		w.Below, w.Above = max(w.Below, 0), max(w.Above, 0)
	}
	a.Lo, a.Hi = w.Below, w.Above
	return a, !slices.ContainsFunc(accesses, func(access *abi.Access) bool { return !s.staysInWindow(access, d, w, s.split.Range) })
}

// spelt returns the call of package rangemapper for a mapper that only reads, which
// may be a little wider if it then has a name.
func (s *Study) spelt(spec mapping.Spec, found stray) string {
	axes, radius, periodic := spec.Axes[:spec.Dims], 0, false
	if !slices.ContainsFunc(axes, func(a mapping.Axis) bool { return a.Source != mapping.Whole }) {
		return "All()"
	}
	for d, a := range axes {
		if a.Source != mapping.Follows || a.From != d || a.Mul != a.Div || spec.Dims != s.split.Range.Dims() {
			return speltAxes(spec)
		}
		radius, periodic = max(radius, a.Lo, a.Hi), periodic || a.Periodic
	}
	name := fmt.Sprintf("Neighborhood(%d)", radius)
	rule := s.ruleOf(mapping.New(spec), s.uses[found.field].bounds)
	switch {
	case radius == 0:
		name = "OneToOne()"
	case spec.Dims > 1 && s.code != nil && !slices.ContainsFunc(s.accessesOf(false, found.field), func(a *abi.Access) bool { return !s.staysInStar(a, rule, s.split.Range) }):
		name = fmt.Sprintf("Star(%d)", radius)
	}
	if periodic {
		return "Periodic(" + name + ")"
	}
	return name
}

func speltAxes(spec mapping.Spec) string {
	var axes []string
	periodic := ""
	for d, a := range spec.Axes[:spec.Dims] {
		text := fmt.Sprintf("Along(%d)", a.From)
		if a.Mul != a.Div {
			text += fmt.Sprintf(".Scale(%d, %d)", a.Mul, a.Div)
		}
		if a.Lo != 0 || a.Hi != 0 {
			text += fmt.Sprintf(".Halo(%d, %d)", a.Lo, a.Hi)
		}
		if a.Source == mapping.Whole {
			text = "Whole()"
		}
		axes = append(axes, text)
		if a.Periodic {
			periodic += fmt.Sprint(", ", d)
		}
	}
	text := "Axes(" + strings.Join(axes, ", ") + ")"
	if periodic != "" {
		return "Periodic(" + text + periodic + ")"
	}
	return text
}
