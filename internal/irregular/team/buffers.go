package team

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file moves rows between the members and buffers. A row is all that has one index on the
// first axis of a buffer with one or two.

const reads, overwrites = access.Read, access.Overwrite

// rowsOf returns the bytes of the rows [lo, hi), in place.
type rowsOf func(lo, hi int) []byte

// An untyped is an accessor of any buffer.
type untyped struct{ a access.Accessor }

func accessor(b buffer.Any, m rangemapper.Mapper, mode access.Mode) untyped {
	return untyped{access.Accessor{Buffer: storage.Of(b), Mapper: m, Mode: mode}}
}

func rowBytes(b *storage.Buffer) int { return b.Bounds.Len(1) * b.ElemSize }

// A setUp is a host task that copies rows.
type setUp struct {
	Data  untyped
	visit func(rowsOf)
	done  chan struct{}
}

func (t *setUp) Run(*celerity.Host) error {
	a := &t.Data.a
	a.Exposed = true
	t.visit(func(lo, hi int) []byte {
		bytes := (hi - lo) * rowBytes(a.Buffer)
		if bytes == 0 {
			return nil
		}
		return unsafe.Slice((*byte)(unsafe.Add(a.View.Data, a.View.Axes[0].Offset(lo)*a.Buffer.ElemSize)), bytes)
	})
	close(t.done)
	return nil
}

// onHost has each rank visit the region that a mapper gives its devices. It returns a channel
// that is closed when this rank has.
func (c *crew) onHost(b buffer.Any, m rangemapper.Mapper, mode access.Mode, visit func(rowsOf)) <-chan struct{} {
	c.q.Helper()
	done := make(chan struct{})
	celerity.HostFor(c.q, c.items(), setUp{accessor(b, m, mode), visit, done}, celerity.Lane("celerity meshes"))
	return done
}

// A Span is the rows [Lo, Hi) of one member.
type Span struct{ Lo, Hi int }

func (s Span) box() []grid.Box { return []grid.Box{grid.Span(s.Lo, s.Hi)} }

func allEmpty(spans []Span) bool {
	return !slices.ContainsFunc(spans, func(s Span) bool { return s.Lo < s.Hi })
}

// eachSpan has the host visit the rows of each member that the rank plays. The devices of a rank
// take turns, since the host would otherwise allocate all that lies between their rows.
func (c *crew) eachSpan(b buffer.Any, spans []Span, mode access.Mode, visit func(played int, rows []byte)) (done <-chan struct{}) {
	c.q.Helper()
	for i, more := 0, true; more; i++ {
		boxes := make([][]grid.Box, len(spans))
		more = false
		for rank := range c.topology.Ranks() {
			if lo, hi := c.topology.DevicesOf(rank); lo+i < hi {
				boxes[lo+i], more = spans[lo+i].box(), more || lo+i+1 < hi
			}
		}
		done = c.onHost(b, rangemapper.PerDeviceSpans(c.each, boxes), mode, func(rows rowsOf) {
			if d := c.first + i; d < c.last {
				visit(i, rows(spans[d].Lo, spans[d].Hi))
			}
		})
	}
	return done
}

// Read returns the rows [lo, hi) of a buffer.
//
// A dry run has the values that the host gave the buffer. If kernels were to compute them, it
// takes them from a recording of a real run, or fails with celerity.ErrDryRun.
func Read[T any](m *Member, b buffer.Of[T], lo, hi int) []T {
	type wish struct {
		Span
		Recording bool
	}
	wishes := All(m, wish{Span{lo, hi}, submit.Of(m.q).Settings.Record != ""})
	return read(m, b, Map(wishes, func(w wish) Span { return w.Span }), wishes[0].Recording, false)
}

// Load returns the member's rows of those that Store has set.
func Load[T any](m *Member, b buffer.Of[T], spans []Span) []T { return read(m, b, spans, false, true) }

func read[T any](m *Member, b buffer.Of[T], spans []Span, recording, parked bool) []T {
	record, own := storage.Of(b), make([]T, (spans[m.Number].Hi-spans[m.Number].Lo)*b.Bounds().Len(1))
	Together(m, own, func(lists [][]T, _ []bool) error {
		m.q.Helper()
		if allEmpty(spans) || b.Bounds().Empty() {
			return nil
		}
		known := record.Library.Preview
		if !record.Library.Previewed && (m.q.DryRun() || recording) {
			all, err := celerity.Fence(m.q, b).Wait()
			if known = []storage.Rows{{Data: bytesOf(all)}}; err != nil {
				return err
			}
		}
		for i := 0; m.q.DryRun() && i < len(lists); i++ {
			for _, rows := range known {
				to, from := bytesOf(lists[i]), rows.Data
				if shift := (rows.First - spans[i].Lo) * rowBytes(record); shift < len(to) && -shift < len(from) {
					copy(to[max(shift, 0):], from[max(-shift, 0):])
				}
			}
		}
		done := m.eachSpan(b, spans, reads, func(i int, rows []byte) { copy(bytesOf(lists[i]), rows) })
		if parked {
			m.park(b, spans)
		}
		return m.await(done)
	})
	return own
}

// Write gives all rows of a buffer the members' values, which must not change afterwards.
func Write[T any](m *Member, b buffer.Of[T], cuts Cuts, values []T) {
	write(m, b, cuts.Spans(), values, false)
}

// Store is Write for some rows, which then lie on the members' devices alone.
func Store[T any](m *Member, b buffer.Of[T], spans []Span, values []T) {
	write(m, b, spans, values, true)
}

func write[T any](m *Member, b buffer.Of[T], spans []Span, values []T, parked bool) {
	Together(m, values, func(lists [][]T, _ []bool) error {
		m.q.Helper()
		if allEmpty(spans) || b.Bounds().Empty() {
			return nil
		}
		notes := &storage.Of(b).Library
		notes.Previewed = true
		for i := 0; m.q.DryRun() && i < len(lists); i++ {
			notes.Preview = append(notes.Preview, storage.Rows{First: spans[i].Lo, Data: bytesOf(lists[i])})
		}
		done := m.eachSpan(b, spans, overwrites, func(i int, rows []byte) { copy(rows, bytesOf(lists[i])) })
		if parked {
			m.park(b, spans)
		}
		return m.await(done)
	})
}

// Join makes a buffer of the members' values, one list after another.
func Join[T any](m *Member, name string, values []T) buffer.Buffer1[T] {
	cuts := CutsOf(m, len(values))
	b := Once(m, func() buffer.Buffer1[T] {
		m.q.Helper()
		return buffer.New1[T](m.q, cuts.Len()).Named(name)
	})
	Write(m, b, cuts, values)
	return b
}

// JoinRows is Join for so many rows of a given width.
func JoinRows[T any](m *Member, name string, rows, width int, values []T) buffer.Buffer2[T] {
	cuts := CutsOf(m, rows)
	b := Once(m, func() buffer.Buffer2[T] {
		m.q.Helper()
		return buffer.New2[T](m.q, cuts.Len(), width).Named(name)
	})
	Write(m, b, cuts, values)
	return b
}

// A parking is a library task that does nothing, but is thought to change its rows.
type parking struct{ Data untyped }

func (*parking) RunDevice(*celerity.Device) error { return nil }
func (*parking) RunHost(*celerity.Host) error     { return nil }

// park moves rows to the devices. The host's copy, which would otherwise stay as long as the
// buffer does, becomes stale and is freed.
func (c *crew) park(b buffer.Any, spans []Span) {
	c.q.Helper()
	celerity.Library(c.q, c.items(), parking{accessor(b, rangemapper.PerDeviceSpans(c.each, Map(spans, Span.box)), access.ReadWrite)})
}

// Usable says why some buffers cannot be read, if one has not been made or has been freed.
func Usable(buffers ...buffer.Any) (err error) {
	for _, b := range buffers {
		if record := storage.Of(b); record == nil {
			err = cmp.Or(err, errors.New("a buffer has not been made"))
		} else if record.Freed {
			err = cmp.Or(err, errors.New(record.String()+" is used after Free"))
		}
	}
	return err
}
