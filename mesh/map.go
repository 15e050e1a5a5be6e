package mesh

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// An Index is a type that holds the numbers of elements.
type Index interface {
	~int32 | ~int64 | ~int | ~uint32
}

// A Float is a type of weight.
type Float interface{ ~float32 | ~float64 }

// A Map leads from each element of a set to a fixed number of targets in a set, as from triangles
// to their nodes. The two sets may be the same, and a row may name a target twice.
type Map struct{ link link }

// NewMap declares the map that has row i of a table for element i. [Partition] reads the table,
// which may be freed afterwards.
func NewMap[I Index](from, to *Set, table buffer.Buffer2[I]) *Map {
	m := &Map{link{from: from, to: to, width: table.Bounds().Len(1), inputs: []buffer.Any{table}}}
	m.link.read = func(member *team.Member, l *partition.Link) (err error) {
		if rows := table.Bounds().Len(0); rows != from.length {
			return fmt.Errorf("%s has %d rows, and %s has %d elements", storage.Of(table), rows, from, from.length)
		}
		l.Rows, err = readTable(member, table, to.length, to.String())
		return err
	}
	return m
}

// readTable returns the member's even part of a table, whose values must be below a limit.
func readTable[I Index](m *team.Member, table buffer.Buffer2[I], limit int, of string) (team.Rows[int32], error) {
	lo, hi := team.Even(m, table.Bounds().Len(0)).Of(m)
	return readRows(m, table, lo, hi, team.Equal(hi-lo, table.Bounds().Len(1)), lo, limit, of)
}

// readRows reads the indices that a buffer has from lo up to hi on its first axis, and checks them.
// They make rows of some shape, which count from first.
func readRows[I Index](m *team.Member, b buffer.Of[I], lo, hi int, shape team.Shape, first, limit int, of string) (team.Rows[int32], error) {
	rows := team.Rows[int32]{Shape: shape, Items: make([]int32, shape.Start(shape.Len()))}
	var err error
	team.Visit(m, b, lo, hi, func(indices []I) {
		for at, i := range indices {
			if uint64(i) >= uint64(limit) {
				row := sort.Search(shape.Len(), func(row int) bool { return shape.Start(row+1) > at })
				err = fmt.Errorf("entry %d of row %d of %s is %d, and %s has %d elements, which count from 0",
					at-shape.Start(row), first+row, storage.Of(b), i, of, limit)
				return
			}
			rows.Items[at] = int32(i)
		}
	})
	return rows, team.Agree(m, err, 0)
}

// Lists lead from each element of a set to any number of targets in a set, as from the cells of a
// polyhedral mesh to their neighbours.
type Lists struct{ link link }

// NewLists declares the lists in compressed rows: element i has the targets from index starts[i]
// up to starts[i+1]. [Partition] reads the buffers, which may be freed afterwards.
func NewLists[S, I Index](from, to *Set, starts buffer.Buffer1[S], targets buffer.Buffer1[I]) *Lists {
	lists := &Lists{link{from: from, to: to, width: anyWidth, inputs: []buffer.Any{starts, targets}}}
	lists.link.read = func(m *team.Member, l *partition.Link) (err error) {
		l.Rows, _, err = readLists(m, from, to, starts, targets)
		return err
	}
	return lists
}

// readLists returns the member's even part of some lists, and the index of its first entry.
func readLists[S, I Index](m *team.Member, from, to *Set, starts buffer.Buffer1[S], targets buffer.Buffer1[I]) (rows team.Rows[int32], first int, err error) {
	name, entries := storage.Of(starts), targets.Bounds().Len(0)
	if n := starts.Bounds().Len(0); n != from.length+1 {
		return rows, 0, fmt.Errorf("%s has %d starts, and must have one more than the %d elements of %s", name, n, from.length, from)
	}
	lo, hi := team.Even(m, from.length).Of(m)
	own := team.Read(m, starts, lo, hi+1)
	for i := 0; i < len(own) && err == nil; i++ {
		switch start := own[i]; {
		case lo+i == 0 && start != 0:
			err = fmt.Errorf("the first start in %s is %d, and must be 0", name, start)
		case i > 0 && start < own[i-1]:
			err = fmt.Errorf("start %d in %s is %d, which is less than the %d before it", lo+i, name, start, own[i-1])
		case uint64(start) > uint64(entries) || lo+i == from.length && int(start) != entries:
			err = fmt.Errorf("start %d in %s is %d, and the last must be %d, the length of %s", lo+i, name, start, entries, storage.Of(targets))
		}
	}
	if err := team.Agree(m, err, 0); err != nil {
		return rows, 0, err
	}
	first = int(own[0])
	shape := team.Ragged(scratch.Convert(own, func(start S) int { return int(start) - first }))
	rows, err = readRows(m, targets, first, first+shape.Start(hi-lo), shape, lo, to.length, to.String())
	if err == nil {
		team.Spend(m, starts, targets)
	}
	return rows, first, err
}

// Weighted are lists with a number beside each target: a sparse matrix. See [Weighted.Times].
type Weighted[T Float] struct{ Lists }

// NewWeighted is [NewLists] with a weight for each of the targets.
func NewWeighted[T Float, S, I Index](from, to *Set, starts buffer.Buffer1[S], targets buffer.Buffer1[I], weights buffer.Buffer1[T]) *Weighted[T] {
	w := &Weighted[T]{Lists{link{from: from, to: to, width: anyWidth, inputs: []buffer.Any{starts, targets, weights}}}}
	w.link.read = func(m *team.Member, l *partition.Link) error {
		if n, entries := weights.Bounds().Len(0), targets.Bounds().Len(0); n != entries {
			return fmt.Errorf("%s has %d weights for the %d entries of %s", storage.Of(weights), n, entries, storage.Of(targets))
		}
		rows, first, err := readLists(m, from, to, starts, targets)
		if err == nil {
			l.Rows, l.Weights = rows, &team.List[T]{Items: team.Read(m, weights, first, first+len(rows.Items))}
			team.Spend(m, weights)
		}
		return err
	}
	w.link.weights = weightsOf[T]{}
	return w
}

// weighting is what a link does with its weights, whatever their type.
type weighting interface {
	// keep gives the table of a stage the weights from an index on.
	keep(m *team.Member, l *link, t *table, weights team.Cargo, first int)
	// readBack returns the weights of the interior, and then those of the border.
	readBack(m *team.Member, l *link) team.Cargo
}

type weightsOf[T Float] struct{}

func (weightsOf[T]) keep(m *team.Member, l *link, t *table, weights team.Cargo, first int) {
	t.weights = keep(m, l.from, "weights of "+l.label(), t.entries, weights.(*team.List[T]).Items[first:])
}

func (weightsOf[T]) readBack(m *team.Member, l *link) team.Cargo {
	return &team.List[T]{Items: scratch.Concat(team.Map(l.own.tables[:haloStage], func(t *table) []T {
		return team.Load(m, t.weights.(buffer.Buffer1[T]), t.entries.spans)
	})...)}
}

// anyWidth is the width of Lists.
const anyWidth = -1

// A link is what all kinds of map have in common.
type link struct {
	from, to *Set
	width    int
	weights  weighting // nil if it has none

	// Until Partition, a link has only the means to read its rows.
	inputs []buffer.Any
	read   func(*team.Member, *partition.Link) error

	order int // its place among the arguments of Partition
	own   *view
	// The tables of own lead to the ghosts of each device, which lie from firstGhost on.
	ghosts     []layout.Ghosts
	firstGhost []int
}

func (l *link) label() string { return l.from.name + " to " + l.to.name }

func (l *link) String() string { return fmt.Sprintf("the map from %q to %q", l.from.name, l.to.name) }

// Map lets an accessor carry the link in place of a mapper, until For replaces it.
func (*link) Map(_, _ grid.Box) grid.Region { return grid.Region{} }

// A view is how the stages of a kernel reach a field through a map.
type view struct {
	tables [haloStage + 1]*table
	// Reach has the positions that the tables lead to, and inner those that the interior's does.
	reach, inner *extent
	ghosts       *route    // brings the values of other devices, or is nil
	copies       []picking // then fill the other positions that are not the device's own
}

// A table has, for each entry of the rows of a stage, a position in the slab.
type table struct {
	fixed buffer.Buffer2[int32] // of a Map
	// Lists have these instead. The starts are positions in the entries.
	starts, list buffer.Buffer1[int32]
	weights      buffer.Any
	entries      *extent
}

// place gives the link its rows.
func (l *link) place(m *team.Member, rows layout.Map) {
	team.Do(m, func() { l.ghosts, l.firstGhost = make([]layout.Ghosts, m.Count), make([]int, m.Count) })
	var v view
	first, _ := v.fetch(m, l, rows.Ghosts)
	l.ghosts[m.Number], l.firstGhost[m.Number] = rows.Ghosts, first
	own := int32(l.to.whole.elements.count(m))
	for i, at := range rows.Targets.Items {
		if at >= own {
			rows.Targets.Items[i] += int32(first) - own
		}
	}
	for i, st := range l.from.stages {
		blocks := st.starts[m.Number]
		lo, hi := int(blocks[0]), int(blocks[len(blocks)-1])
		v.tables[i] = l.newTable(m, st, rows.Targets, lo, hi)
		if l.weights != nil {
			l.weights.keep(m, l, v.tables[i], rows.Weights, rows.Targets.Start(lo))
		}
	}
	scratch.Drop(rows.Targets.Starts)
	team.Do(m, func() { l.own, l.inputs, l.read = &v, nil, nil })
}

// fetch gives some ghosts room in the slab of a link's targets, and returns that with its first position.
func (v *view) fetch(m *team.Member, l *link, ghosts layout.Ghosts) (first int, room *extent) {
	first = l.to.reserve(m, len(ghosts))
	plan, _ := layout.Pull(m, ghosts)
	room, v.inner = inSlabs(m, first, first+len(ghosts)), l.to.whole.elements
	v.reach, v.ghosts = room.changed(m, andAllBefore), newRoute(m, l.from, plan, v.inner, room)
	return first, room
}

// newTable gives each device the positions for a stage, which are the rows [lo, hi) of some. It takes their items.
func (l *link) newTable(m *team.Member, st *stage, rows team.Rows[int32], lo, hi int) *table {
	s, t, first := l.from, new(table), rows.Start(lo)
	positions := rows.Items[first:rows.Start(hi)]
	if l.width == anyWidth {
		t.entries = inSlabs(m, 0, len(positions))
		t.starts = keep(m, s, "starts of "+l.label(), st.rowEnds, team.Map(rows.Starts[lo:hi+1], func(i int) int32 { return int32(i - first) }))
		t.list = keep(m, s, l.label(), t.entries, positions)
		return t
	}
	t.fixed = team.Once(m, func() buffer.Buffer2[int32] {
		s.q.Helper()
		b := occupied(s.q, buffer.New2[int32](s.q, slabs(s.q), l.width), st.elements.total()*l.width).Named(l.label())
		storage.Of(b).Library.Misuse = func(index [3]int) string {
			return fmt.Sprintf("there is no entry %d in %s, whose rows have %d", index[1], l, l.width)
		}
		s.buffers = append(s.buffers, b)
		return b
	})
	team.Store(m, t.fixed, st.elements.spans, positions)
	return t
}

// wholeTable is newTable for all of some rows, which it takes.
func (l *link) wholeTable(m *team.Member, st *stage, rows team.Rows[int32]) *table {
	defer scratch.Drop(rows.Starts)
	return l.newTable(m, st, rows, 0, rows.Len())
}

// positions reads back the rows of the interior or the border. They are seldom needed, and would
// otherwise take as much memory on the host as on the device.
func (l *link) positions(m *team.Member, i int) team.Rows[int32] {
	t, st := l.own.tables[i], l.from.stages[i]
	if l.width != anyWidth {
		return team.Rows[int32]{Shape: team.Equal(st.elements.count(m), l.width), Items: team.Load(m, t.fixed, st.elements.spans)}
	}
	starts := scratch.Convert(team.Load(m, t.starts, st.rowEnds.spans), func(i int32) int { return int(i) })
	return team.Rows[int32]{Shape: team.Ragged(starts), Items: team.Load(m, t.list, t.entries.spans)}
}

// placeOf returns the element that a position in the link's own tables stands for.
func (l *link) placeOf(m *team.Member, position int32) layout.Place {
	return l.ghosts[m.Number].Place(m, l.firstGhost[m.Number], position)
}

// border returns the rows of the border.
func (l *link) border(m *team.Member) team.Rows[layout.Place] {
	rows := l.positions(m, borderStage)
	return team.Rows[layout.Place]{Shape: rows.Shape, Items: scratch.Convert(rows.Items, func(at int32) layout.Place { return l.placeOf(m, at) })}
}

func compareLinks(a, b *link) int { return cmp.Compare(a.order, b.order) }
