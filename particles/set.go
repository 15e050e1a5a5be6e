package particles

import (
	"context"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// collection is embedded in a set, so that files take it in the place of a buffer.
type collection = buffer.Collection

// A set is what the sets of all dimensions share. Its methods are theirs.
type set[T any] struct {
	collection
	*layout
	table table // the cells, as kernels see them
	moves int32 // how often particles have been moved or added

	// These submit the kernels that know the locator and the number of axes.
	locate  func(*jobs[stretch], buffer.Buffer1[slab], *list[T], *list[uint32])
	index   func(indexer)
	indices func(T) []int // of a particle's cell, for an error

	held   store[T]
	byRows rangemapper.Mapper // leads from the cells to the list
	mover  mover[T]
	// The particles of an Add are sorted by themselves, and then merged with the others.
	added     store[T]
	adder     mover[T]
	snapshots []*snapshot[T]
	sinceAdd  int  // how many moves there have been since the latest Add
	bulkyAdd  bool // that one had many particles for the size of the set
}

// A source adds particles at least once in so many moves.
const sourcePeriod = 8

// A layout says where the cells lie. A device numbers its own from 0, in row-major order.
type layout struct {
	q        *celerity.Queue
	t        radix.Team
	cells    grid.Box
	division *division
	rows     rangemapper.Shares // of the first axis
	slabs    buffer.Buffer1[slab]
	mostRows int // of any device
	bins     int // the most cells of any device
	mappers  map[[2]rangemapper.Shares]rangemapper.Mapper
}

// A slab is a device's part of the grid's first axis, and of all cells in row-major order.
type slab struct{ Rows, Cells radix.Extent }

func newLayout(q *celerity.Queue, cells grid.Box) *layout {
	q.Helper()
	perDevice := float64(radix.CeilDiv(cells.Len(0), q.AllDevices())) * float64(cells.Len(1)) * float64(cells.Len(2))
	if perDevice == 0 || perDevice > radix.MaxLength {
		q.Fail(fmt.Errorf("a grid for particles must have from 1 to %d cells for each device, and %s has %.0f", radix.MaxLength, cells, perDevice))
		cells = grid.Size(slices.Repeat([]int{1}, cells.Dims())...)
	}
	l := &layout{q: q, t: radix.NewTeam(q), cells: cells}
	l.division = divisionFor(q, cells.Len(0), l.perRow())
	l.setRows(l.division.rows)
	if err := radix.CheckLength(l.bins, "cells"); err != nil { // in the thick slab of an earlier set
		q.Fail(err)
	}
	return l
}

// setRows gives each device its slab. The caller frees the table of the slabs before.
func (l *layout) setRows(rows rangemapper.Shares) {
	l.q.Helper()
	l.rows, l.mostRows = rows, radix.Longest(rows)
	l.bins = l.mostRows * l.perRow()
	slabs := make([]slab, rows.Devices())
	for d := range slabs {
		first, count := rows.Of(d).Lo(0), rows.Of(d).Count()
		slabs[d] = slab{radix.Extent{First: first, Count: count}, radix.Extent{First: first * l.perRow(), Count: count * l.perRow()}}
	}
	l.slabs = buffer.From1(l.q, slabs).Named("slabs of particles")
}

func (l *layout) perRow() int { return l.cells.Len(1) * l.cells.Len(2) }

// A finder is a locator that numbers the cells in row-major order.
type finder[T any] interface {
	find(T) int // a cell, or one of the values below
	indices(T) []int
}

const (
	removed = -1
	outside = -2
)

func newSet[T any, F finder[T]](q *celerity.Queue, cells grid.Box, f F) *set[T] {
	q.Helper()
	s := &set[T]{layout: newLayout(q, cells), indices: f.indices}
	s.collection = buffer.NewCollection(q, s.List, s.replace)
	s.mover.set, s.adder.set = s, s
	s.held.clear(s.layout)
	s.byRows = s.mapper(s.rows, s.held.shares)
	s.division.members = append(s.division.members, s)
	s.locate = func(j *jobs[stretch], slabs buffer.Buffer1[slab], from *list[T], keys *list[uint32]) {
		q.Helper()
		celerity.For2(q, j.items(), locate[T, F]{j.read(), from.Read(j.on(from.shares)), keys.Write(j.on(keys.shares)), slabs.Read(rangemapper.All()), f, s.bins})
	}
	return s
}

// Bounds returns the cells, which are the range of a kernel that uses the set.
func (s *set[T]) Bounds() grid.Box { return s.cells }

// Len returns the number of particles after the latest Move or Add. It does not wait.
func (s *set[T]) Len() int { return s.held.len() }

// Move takes each particle to the cell that the locator gives it, and removes those that the
// locator does not keep. It waits for the number of particles that change their device.
// If the devices stay unevenly loaded, it also cuts the slabs anew, for all sets with this length
// on the first axis. Only this set's accessors from before it can no longer be used.
//
// A cell outside the grid is an error that names the particle. Then no particle has moved, and the
// run can go on. In a dry run, all particles stay on their devices.
func (s *set[T]) Move() error {
	s.q.Helper()
	tally, err := s.mover.count(&s.held.list, s.held.counts)
	if d := s.division; err == nil && d.uneven() && d.retreat(s.q, d.with(s, true, tally.after)) {
		tally, err = s.mover.count(&s.held.list, s.held.counts)
	}
	if err == nil {
		err = s.mover.deliver(&s.held.list, tally, &s.held)
	}
	if err != nil {
		return fmt.Errorf("moving particles: %w", err)
	}
	if s.sinceAdd++; s.bulkyAdd && s.sinceAdd == sourcePeriod+1 {
		s.freeAdder()
	}
	s.publish()
	s.division.review(s.q)
	return context.Cause(s.q.Context())
}

// Add adds those particles of a buffer that the locator keeps. In each cell they come after the
// ones that are there, in the buffer's order. It waits and fails as Move does, but leaves the
// other particles in their cells. In a dry run, the new ones spread evenly over the grid.
func (s *set[T]) Add(particles buffer.Buffer1[T]) error {
	s.q.Helper()
	return s.add(particles, s.Len() == 0)
}

func (s *set[T]) replace(particles buffer.Buffer1[T]) error {
	s.q.Helper()
	return s.add(particles, true)
}

func (s *set[T]) add(particles buffer.Buffer1[T], replaces bool) error {
	s.q.Helper()
	from := list[T]{particles, rangemapper.EvenShares(particles.Bounds().Len(0), s.q.AllDevices())}
	counts := make([]int, s.q.AllDevices())
	for d := range counts {
		counts[d] = from.shares.Of(d).Count()
	}
	// A few particles take little workspace, and a source in a loop will need its own again.
	s.bulkyAdd = replaces || 8*from.shares.Len() > s.Len()
	if s.bulkyAdd && (s.sinceAdd == 0 || s.sinceAdd > sourcePeriod) {
		defer s.freeAdder()
	}
	s.sinceAdd = 0
	tally, err := s.adder.count(&from, counts)
	if err == nil && s.division.makeRoom(s.q, s, replaces, tally.after, func(rows profile) profile { return s.surveyList(&from, rows) }) {
		tally, err = s.adder.count(&from, counts)
	}
	into := &s.added
	if replaces {
		into = &s.held
	}
	if err == nil {
		err = s.adder.deliver(&from, tally, into)
	}
	if err == nil && !replaces {
		err = s.mover.merge(&s.held, &s.added)
	}
	if err != nil {
		return fmt.Errorf("adding particles: %w", err)
	}
	s.publish()
	return context.Cause(s.q.Context())
}

// publish comes after particles have changed their cells, and ends the accessors from before.
func (s *set[T]) publish() {
	s.q.Helper()
	s.dropUnusedSnapshots()
	s.moves++
	s.writeTable()
}

// writeTable makes the table say where the particles of each cell now lie.
func (s *set[T]) writeTable() {
	s.q.Helper()
	s.byRows = s.mapper(s.rows, s.held.shares)
	lists := s.t.Extents(s.held.shares)
	s.index(indexer{s.slabs.Read(s.t.Own), lists.Read(s.t.Own), s.held.starts.Read(s.t.Own), s.moves})
	lists.Free()
}

// List returns a new buffer with a copy of the particles, in the order of the set. The caller frees it.
func (s *set[T]) List() buffer.Buffer1[T] {
	s.q.Helper()
	transfers, n := make([]celerity.Transfer, len(s.held.counts)), 0
	for d, count := range s.held.counts {
		transfers[d], n = celerity.Transfer{From: s.held.shares.Of(d).Lo(0), To: n, Count: count}, n+count
	}
	all := buffer.New1[T](s.q, n).Named("list of particles")
	celerity.Exchange(s.q, all, s.held.Buffer1, celerity.NewRoute(rangemapper.EvenShares(n, len(transfers)), s.held.shares, transfers))
	return all
}

// Free releases the set once the tasks submitted so far are done with it. The end of the run does that too.
func (s *set[T]) Free() {
	s.q.Helper()
	s.division.leave(s)
	freeAll(s.table, s.slabs, s.held.list, s.held.starts) // the list stays in place, so that a later use is an error that says so
	s.freeWorkspace()
}

func (s *set[T]) freeWorkspace() {
	s.q.Helper()
	s.freeAdder()
	s.mover.free()
	for _, snapshot := range s.snapshots {
		snapshot.free()
	}
	s.snapshots = nil
}

func (s *set[T]) freeAdder() {
	s.q.Helper()
	s.added.free()
	s.adder.free()
}

const tableName = "cells of a set of particles"

// A table is a buffer of cells, with any number of axes.
type table interface {
	buffer.Any
	Free()
}

// setTable gives the set its table. The user chooses no mapper for that, so an error must not advise one.
func (s *set[T]) setTable(t table) {
	s.table = t
	dims := s.cells.Dims()
	storage.Of(t).Library.Guard = func(rounds bool) {
		s.q.Helper()
		s.division.guard(s.q, rounds)
	}
	storage.Of(t).Library.Misuse = func(index [3]int) string {
		return fmt.Sprintf("an item uses the particles of the cell %v, which is beyond its reach; "+
			"Read and ReadWrite give an item its own cell, and Neighbours(r) those up to r away", index[:dims])
	}
}

var ownCell = rangemapper.OneToOne()

// A cell is an entry of the table through which kernels find particles.
type cell struct {
	First int // the index in the list of its first particle
	Len   int32
	Moves int32 // by which an accessor from before the latest Move is told
}

func (c cell) length(moves int32) int {
	if c.Moves != moves {
		panic("the accessor of a set of particles was made before the latest Move or Add; make it in the submit that uses it")
	}
	return int(c.Len)
}

func (c cell) slot(n int, moves int32) int {
	if uint(n) >= uint(c.length(moves)) {
		panic("the cell has no particle with this index")
	}
	return c.First + n
}

// An indexer is what the kernels that write the table share.
type indexer struct {
	Slabs  buffer.Read1[slab]
	Lists  buffer.Read1[radix.Extent]
	Starts buffer.Read2[int32]
	Moves  int32
}

func (x *indexer) cell(device, number int) cell {
	start := x.Starts.At(device, number)
	return cell{x.Lists.At(device).First + int(start), x.Starts.At(device, number+1) - start, x.Moves}
}
