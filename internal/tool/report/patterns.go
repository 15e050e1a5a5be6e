package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Pattern says why an exchange is needed.
type Pattern string

// The patterns. Those from Transposition on can move a large part of a buffer from one set of owners to another.
const (
	Unexplained Pattern = ""
	Halos       Pattern = "halos"
	Sums        Pattern = "reduction"
	Replication Pattern = "read by several"
	Fetch       Pattern = "fence"

	Transposition Pattern = "transposition"
	Crossing      Pattern = "rows and columns"
	Disagreement  Pattern = "splits disagree"
	Misalignment  Pattern = "cuts not in line"
	OwnMapper     Pattern = "own mapper"
	AllToAll      Pattern = "all-to-all" // is all that an older trace tells
)

// redistributes reports whether the exchange moves a buffer to other owners again and again.
func (x *Exchange) redistributes() bool {
	const often = 3
	return x.moves >= often && slices.Contains([]Pattern{Transposition, Crossing, Disagreement, Misalignment, OwnMapper, AllToAll}, x.Pattern)
}

func (f *Flow) isAllToAll() bool { return strings.HasPrefix(f.collective, "all-to-all") }

// findPattern explains an exchange by the buffer that it moves most often, or else most of.
func (r *Report) findPattern(x *Exchange) {
	x.main = x.Flows[0]
	if most := slices.MaxFunc(x.Flows, func(a, b *Flow) int { return a.moves - b.moves }); most.moves > 2*x.main.moves {
		x.main = most
	}
	readers := r.tasks.uses[siteBuffer{x.Site, x.main.Buffer}]
	if len(readers) == 0 {
		if x.main.isAllToAll() {
			x.Pattern = AllToAll
		}
		return
	}
	// Buffers that swap their roles are read in several ways at one site.
	x.use = readers[max(slices.IndexFunc(readers, func(u use) bool { return u.Halo }), 0)]
	sources := r.tasks.sources(x.main, x.use)
	if i := slices.IndexFunc(sources, use.reduces); i >= 0 {
		x.Pattern, x.source = Sums, sources[i]
		return
	}
	// A move at the first submit, as after a set-up, does not explain many later halos.
	moved := x.main.moves > 0 && (2*x.moves > x.Times || x.moves > 2 || !x.use.Halo)
	switch {
	case x.use.task.Kind == "fence":
		x.Pattern = Fetch
	case x.use.Follows == nil:
		x.Pattern = OwnMapper
	case x.use.replicates() && moved:
		x.Pattern = Replication
	case moved && x.findDisagreement(readers, sources):
	case x.use.Halo:
		x.Pattern = Halos
	case moved && len(sources) > 0:
		x.Pattern, x.source = Misalignment, sources[0]
	}
}

// findDisagreement looks for a reader and a writer that cut the buffer differently.
func (x *Exchange) findDisagreement(readers, sources []use) (found bool) {
	for _, reader := range readers {
		for _, source := range sources {
			if reader.Follows == nil || slices.Equal(reader.grid(), source.grid()) {
				continue
			}
			x.use, x.source = reader, source
			switch {
			case source.Follows == nil:
				x.Pattern = OwnMapper
			case reader.transposes() || source.transposes():
				x.Pattern = Transposition
			case x.commonAxis() < 0:
				x.Pattern = Crossing
			default:
				x.Pattern = Disagreement
			}
			return true
		}
	}
	return false
}

// commonAxis returns the first axis of the buffer that both ends can cut, or -1.
func (x *Exchange) commonAxis() int {
	for axis := range x.use.Follows {
		if x.use.canCut(axis) && x.source.canCut(axis) {
			return axis
		}
	}
	return -1
}

func (x *Exchange) String() string { return at(cmp.Or(x.Task, "a task"), x.Site) }

// buffers names the main one, and the others that have moved at least so often.
func (x *Exchange) buffers(moves int) string {
	names := []string{x.main.Buffer}
	for _, f := range x.Flows {
		if f != x.main && f.moves >= moves {
			names = append(names, f.Buffer)
		}
	}
	if len(names) > 2 {
		return names[0] + " and " + count(len(names)-1, "other buffer")
	}
	return strings.Join(names, " and ")
}

// redistribution says what a recurring redistribution moves, and why.
func (x *Exchange) redistribution() string {
	text := fmt.Sprintf("For %s, a large part of %s changed ranks %d times, with %s in all.", x, x.buffers(1), x.moves, size(float64(x.Bytes)))
	switch x.Pattern {
	case AllToAll:
		return text + " It travels as an all-to-all."
	case OwnMapper:
		own := x.use
		if own.Follows != nil {
			own = x.source
		}
		return text + fmt.Sprintf(" The mapper of %s is the program's own.", own)
	case Misalignment:
		return text + fmt.Sprintf(" It is written by %s, whose cuts or devices are not those of the reader.", x.source)
	}
	text += fmt.Sprintf(" It is read on a grid of %s, and written on one of %s by %s", product(x.use.grid()), product(x.source.grid()), x.source)
	return text + map[Pattern]string{
		Transposition: ": a transposition.", Crossing: ", and each needs whole what the other cuts.", Disagreement: ": their splits disagree.",
	}[x.Pattern]
}

// remedies returns ways to send less, which fit the pattern.
func (x *Exchange) remedies() (try []string) {
	const batch = "Do more work between two moves: put the kernels that use one direction next to each other."
	if x.use.Use != nil && x.use.Mode == "write" {
		try = append(try, fmt.Sprintf("If %s sets all of its region of %s, use Overwrite: Write fetches the old values.", x, x.main.Buffer))
	}
	switch x.Pattern {
	case Halos:
		return append(append(try, "Send less: narrow the halos to what the kernel reads, as rangemapper.Star or Auto does."), x.moreAxes()...)
	case Sums:
		return append(try, "Send less: read the reduction's result less often, or only the part that each device needs.")
	case Replication:
		return append(try, fmt.Sprintf("Send less: several devices read the same elements of %s. Narrow that mapper, or change the buffer less often.", x.main.Buffer))
	case Fetch:
		return append(try, "Send less: a fence brings its data to every rank. Fence a box or a reduction, or use the data in a host task.")
	case Transposition:
		return append(try, "Leave the data where it is, and swap the indices in the kernels that use the result.", batch)
	case Crossing:
		return append(try, batch, "If the method allows, use a form of it that needs only neighbours along one of the axes.")
	case Disagreement:
		axis := x.commonAxis()
		return append(try,
			"Remove the tasks' split hints, and the runtime cuts them alike. CELERITY_LOG=info shows its grids.",
			fmt.Sprintf("Or give %s celerity.SplitAlong(%d), and %s celerity.SplitAlong(%d).", x.use, x.use.Follows[axis], x.source, x.source.Follows[axis]))
	case Misalignment:
		return append(try, "Give both tasks the same celerity.Place and celerity.Multiple, or none.", "If the mapper shifts the data far, move an offset in place of the data.")
	case OwnMapper:
		return append(try, "Use a built-in mapper if one fits: the runtime cuts the tasks in line only if it knows their mappers.", "Narrow the mapper, or number the data so that a chunk mostly reads what it has written.")
	case AllToAll:
		return append(try, "Cut the task that writes the data as this one is cut, if both allow it.", batch)
	}
	return append(try, "Send less: narrow the range mappers.")
}

// moreAxes advises to cut another axis, if the range has one and that can make the halos smaller.
func (x *Exchange) moreAxes() []string {
	const leastShares = 4 // fewer make no grid
	t, axes := x.use.task, []int{}
	for axis, shares := range t.Grid {
		if shares > 1 || slices.Contains(t.Spare, axis) && slices.Contains(x.use.Follows, axis) {
			axes = append(axes, axis)
		}
	}
	uncut := slices.ContainsFunc(axes, func(axis int) bool { return t.Grid[axis] == 1 })
	if len(axes) < 2 || !uncut || slices.Max(t.Grid) < leastShares {
		return nil
	}
	return []string{fmt.Sprintf("The range is cut %s. Without a hint or CELERITY_GRID, the runtime cuts more axes where it expects a gain; %s on the tasks that use %s insists.",
		product(t.Grid), hintFor(axes), x.main.Buffer)}
}

// hintFor returns the option that cuts some axes, which are in order.
func hintFor(axes []int) string {
	if len(axes) > 1 && axes[len(axes)-1] == len(axes)-1 {
		return fmt.Sprintf("celerity.Split%dD()", len(axes))
	}
	return "celerity.SplitAlong(" + joined(axes, ", ") + ")"
}
