package particles

import (
	"errors"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/radix"
)

// A mover has the workspace of a move, which takes these steps:
//
//  1. Each particle gets a key: its cell, if that is on its device, and otherwise its fate.
//  2. Those that leave are sorted by their fates, and the program waits for the number of each.
//  3. They are copied to an outbox, travel to their devices' inboxes, and get their keys there.
//  4. Those that have stayed and those that have come are sorted by cell, and copied in that order.
//
// So a particle that stays on its device is copied once.
type mover[T any] struct {
	*set[T]
	spare, outbox, inbox list[T]
	keys, arrivedKeys    list[uint32]
	order, otherOrder    list[int32]
	byFate, byCell       binner
	fates                buffer.Buffer2[int32] // where each fate begins in the order
	census               buffer.Buffer2[int32]
	channels             channels
}

// A fate is the number of a device, or that of all devices plus one of these. Its key comes after the cells.
const (
	fateRemoved = iota
	fateOutside
	otherFates
)

func (m *mover[T]) free() {
	m.q.Helper()
	freeAll(m.spare, m.outbox, m.inbox, m.keys, m.arrivedKeys, m.order, m.otherOrder, m.fates, m.census)
	m.byFate.free()
	m.byCell.free()
	*m = mover[T]{set: m.set}
}

// A tally is what the first two steps have found.
type tally struct {
	sequences []sequence
	flows     []flow
	after     []int // the particles that each device will have
}

// count takes the first two steps for the particles of a list, which it leaves as they are. Each
// device has some at the start of its share.
func (m *mover[T]) count(from *list[T], counts []int) (t tally, err error) {
	m.q.Helper()
	if err := radix.CheckLength(slices.Max(counts), "particles"); err != nil {
		return t, err
	}
	if m.fates == (buffer.Buffer2[int32]{}) {
		m.fates, m.census = radix.NewStarts(m.t, len(counts)+otherFates), buffer.Zeros2[int32](m.q, len(counts), 1)
		m.arrivedKeys.resize(m.layout, m.none(), keysName)
	}
	stretches, sequences := make([]stretch, len(counts)), make([]sequence, len(counts))
	for d, count := range counts {
		first := from.shares.Of(d).Lo(0)
		stretches[d], sequences[d] = stretch{radix.Extent{First: first, Count: count}, count, d}, sequence{Count: count, Own: first}
	}
	m.findKeys(newJobs(m.layout, stretches, m.t.Each, from.shares), from, &m.keys)
	m.sort(&m.byFate, sequences, m.bins, m.fates, from.shares)
	flows, after, err := m.countFates(from, counts)
	return tally{sequences, flows, after}, err
}

// deliver takes the other two, which sort the particles into a store. The list may be the
// store's own. After an error the store is as it was.
func (m *mover[T]) deliver(from *list[T], t tally, to *store[T]) error {
	m.q.Helper()
	if err := radix.CheckLength(slices.Max(t.after), "particles"); err != nil {
		return err
	}
	if to.counts == nil {
		to.clear(m.layout)
	}
	m.send(from, t.flows)
	for d := range t.sequences {
		s, inbox := &t.sequences[d], m.inbox.shares.Of(d)
		s.Inbox, s.Below, s.Above = inbox.Lo(0), m.channels.below[d], inbox.Count()-m.channels.below[d]
	}
	m.sort(&m.byCell, t.sequences, 0, to.starts, to.sharesFor(t.after))
	m.fill(to, t.after, from, &m.inbox)
	return nil
}

const keysName = "keys of particles"

// A stretch is a run of a device's slots, of which the first Filled have particles.
type stretch struct {
	radix.Extent
	Filled, Device int
}

//celerity:kernel
type locate[T any, F finder[T]] struct {
	jobReader[stretch]
	Particles buffer.Read1[T]
	Keys      buffer.Write1[uint32]
	Slabs     buffer.Read1[slab]
	Finder    F
	Bins      int
}

func (k *locate[T, F]) Run(job, block int) {
	s := k.Jobs.At(job)
	own := k.Slabs.At(s.Device).Cells
	lo, hi := s.Block(block, k.Blocks)
	for i := lo; i < min(hi, s.First+s.Filled); i++ {
		cell := k.Finder.find(k.Particles.At(i))
		key := cell - own.First
		if uint(key) >= uint(own.Count) {
			key = k.Bins + k.fate(cell)
		}
		k.Keys.Set(i, uint32(key))
	}
	for i := max(lo, s.First+s.Filled); i < hi; i++ {
		k.Keys.Set(i, uint32(k.Bins+k.Slabs.Len(0)+fateRemoved))
	}
}

func (k *locate[T, F]) fate(cell int) int {
	lo, hi := 0, k.Slabs.Len(0)
	switch cell {
	case removed:
		return hi + fateRemoved
	case outside:
		return hi + fateOutside
	}
	for hi-lo > 1 {
		if middle := (lo + hi) / 2; k.Slabs.At(middle).Cells.First <= cell {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

func (m *mover[T]) findKeys(j *jobs[stretch], of *list[T], keys *list[uint32]) {
	m.q.Helper()
	keys.resize(m.layout, of.shares, keysName)
	m.locate(j, m.slabs, of, keys)
	j.table.Free()
}

// listFates gives each device a row: how many fates its particles have, and then as many of
// those as fit, each with its count. A count for every fate would take a message to every rank
// whose size grows with the square of the devices.
//
//celerity:kernel
type listFates struct {
	Starts buffer.Read2[int32]
	Census buffer.Write2[int32]
}

func (k *listFates) Run(device int) {
	listed := 0
	for fate := range k.Starts.Len(1) - 1 {
		if count := k.Starts.At(device, fate+1) - k.Starts.At(device, fate); count > 0 {
			if listed++; 2*listed < k.Census.Len(1) {
				k.Census.Set(device, 2*listed-1, int32(fate))
				k.Census.Set(device, 2*listed, count)
			}
		}
	}
	k.Census.Set(device, 0, int32(listed))
}

// takeCensus returns the rows of listFates, with all fates, and their length.
func (m *mover[T]) takeCensus() (rows []int32, length int, err error) {
	m.q.Helper()
	devices, length := m.q.AllDevices(), m.census.Bounds().Len(1)
	celerity.For1(m.q, grid.Size(devices), listFates{m.fates.Read(m.t.Own), m.census.Write(m.t.Own)})
	if rows, err = celerity.FenceCounts(m.q, m.census).Wait(); err != nil {
		return nil, 0, err
	}
	needed := 1
	for d := range devices {
		needed = max(needed, 1+2*int(rows[d*length]))
	}
	if needed > length || length > 2*needed+8 {
		m.census.Free()
		m.census = buffer.Zeros2[int32](m.q, devices, needed)
	}
	if needed > length {
		return m.takeCensus()
	}
	return rows, length, nil
}

// countFates waits for the flows between the devices, and returns them with the number of
// particles that each device will have.
func (m *mover[T]) countFates(from *list[T], counts []int) (flows []flow, after []int, err error) {
	m.q.Helper()
	rows, length, err := m.takeCensus()
	if errors.Is(err, celerity.ErrDryRun) {
		return nil, m.spread(counts), nil
	} else if err != nil {
		return nil, nil, err
	}
	after = slices.Clone(counts)
	for d := range counts {
		row, at := rows[d*length:], 0
		for i := range int(row[0]) {
			fate, count := int(row[1+2*i]), int(row[2+2*i])
			switch {
			case fate < len(counts):
				flows, after[fate] = append(flows, flow{d, fate, at, count}), after[fate]+count
			case fate == len(counts)+fateOutside:
				return nil, nil, m.explainOutside(from, from.shares.Of(d).Lo(0), at)
			}
			after[d], at = after[d]-count, at+count
		}
	}
	return flows, after, nil
}

// spread returns how many particles each device has if all cells have equally many.
func (l *layout) spread(counts []int) []int {
	total := 0
	for _, count := range counts {
		total += count
	}
	rows := l.cells.Len(0)
	before := func(row int) int { return total/rows*row + total%rows*row/rows }
	spread := make([]int, len(counts))
	for d := range spread {
		spread[d] = before(l.rows.Of(d).Hi(0)) - before(l.rows.Of(d).Lo(0))
	}
	return spread
}

// explainOutside describes the particle at some place in the order of a device whose share begins at first.
func (m *mover[T]) explainOutside(from *list[T], first, at int) error {
	m.q.Helper()
	slot, err := celerity.FenceBox(m.q, m.order.Buffer1, grid.Span(first+at, first+at+1)).Wait()
	if err != nil {
		return err
	}
	p, err := celerity.FenceBox(m.q, from.Buffer1, grid.Span(first+int(slot[0]), first+int(slot[0])+1)).Wait()
	if err != nil {
		return err
	}
	return fmt.Errorf("the particle %+v has the cell %v, which is outside the grid %s; wrap its position round, or do not keep it", p[0], m.indices(p[0]), m.cells)
}

// send takes the particles that leave their devices to the inboxes, and finds their keys there.
func (m *mover[T]) send(from *list[T], flows []flow) {
	m.q.Helper()
	cs := &m.channels
	cs.fit(flows, m.q.AllDevices())
	m.outbox.resize(m.layout, cs.outbox, "outbox of particles")
	m.inbox.resize(m.layout, cs.inbox, "inbox of particles")
	m.arrivedKeys.resize(m.layout, cs.inbox, keysName)
	if len(cs.list) == 0 {
		return
	}
	picks, stretches := make([]pick, len(cs.list)), make([]stretch, len(cs.list))
	for i, c := range cs.list {
		first := from.shares.Of(c.sender).Lo(0)
		picks[i] = pick{Extent: radix.Extent{First: first + c.at, Count: c.count}, To: c.out, Own: first}
		c = cs.list[cs.byReceiver[i]]
		stretches[i] = stretch{radix.Extent{First: c.in, Count: c.room.size}, c.count, c.receiver}
	}
	m.copyPicked(newJobs(m.layout, picks, cs.sending, cs.outbox), &m.outbox, from, &m.inbox)
	celerity.Exchange(m.q, m.inbox.Buffer1, m.outbox.Buffer1, cs.route)
	m.findKeys(newJobs(m.layout, stretches, cs.receiving, cs.inbox), &m.inbox, &m.arrivedKeys)
}

// A pick is a run of the order, whose particles go to the slots from To on.
type pick struct {
	radix.Extent
	To, Own, Inbox int // the last two as in a sequence
}

//celerity:kernel
type gather[T any] struct {
	jobReader[pick]
	Order      buffer.Read1[int32]
	Own, Inbox buffer.Read1[T]
	To         buffer.Write1[T]
}

func (k *gather[T]) Run(job, block int) {
	p := k.Jobs.At(job)
	lo, hi := p.Block(block, k.Blocks)
	for i := lo; i < hi; i++ {
		if slot := int(k.Order.At(i)); slot >= 0 {
			k.To.Set(p.To+i-p.First, k.Own.At(p.Own+slot))
		} else {
			k.To.Set(p.To+i-p.First, k.Inbox.At(p.Inbox+^slot))
		}
	}
}

func (m *mover[T]) copyPicked(j *jobs[pick], to, own, inbox *list[T]) {
	m.q.Helper()
	celerity.For2(m.q, j.items(), gather[T]{
		j.read(), m.order.Read(j.on(m.order.shares)), own.Read(j.on(own.shares)), inbox.Read(j.on(inbox.shares)), to.Write(j.on(to.shares)),
	})
	j.table.Free()
}

// fill gives a store the particles of the order, and the order's shares.
func (m *mover[T]) fill(to *store[T], counts []int, own, inbox *list[T]) {
	m.q.Helper()
	shares, picks := m.order.shares, make([]pick, len(counts))
	for d, count := range counts {
		first := shares.Of(d).Lo(0)
		picks[d] = pick{radix.Extent{First: first, Count: count}, first, own.shares.Of(d).Lo(0), inbox.shares.Of(d).Lo(0)}
	}
	m.spare.resize(m.layout, shares, listName)
	m.copyPicked(newJobs(m.layout, picks, m.t.Each, shares), &m.spare, own, inbox)
	to.list, m.spare, to.counts = m.spare, to.list, counts
	if m.spare.shares != shares {
		m.spare.free()
	}
}

// merge adds the particles of one store to another.
func (m *mover[T]) merge(to, added *store[T]) error {
	m.q.Helper()
	counts := slices.Clone(to.counts)
	for d := range counts {
		counts[d] += added.counts[d]
	}
	if err := radix.CheckLength(slices.Max(counts), "particles"); err != nil {
		return err
	}
	shares := to.sharesFor(counts)
	m.order.resize(m.layout, shares, orderName)
	starts, extents, own := radix.NewStarts(m.t, m.bins), m.t.Extents(shares), m.t.Own
	celerity.For2(m.q, starts.Bounds(), interleave{
		to.starts.Read(own), added.starts.Read(own), starts.Overwrite(own), extents.Read(own), m.order.Write(m.mapper(m.t.Each, shares)),
	})
	extents.Free()
	to.starts.Free()
	to.starts = starts
	m.fill(to, counts, &to.list, &added.list)
	return nil
}
