package team

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/files/bufferio"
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

// An origin makes a task that embeds it a task.Proxy.
type origin struct {
	call string
	site callsite.Site
}

func (o origin) Origin() (string, callsite.Site) { return o.call, o.site }

// A setUp is a host task that copies rows.
type setUp struct {
	origin
	Data  bufferio.Accessor
	visit func(rowsOf)
	done  chan struct{}
}

func (t *setUp) Run(*celerity.Host) error {
	t.visit(t.Data.Rows)
	close(t.done)
	return nil
}

// onHost has each rank visit the region that a mapper gives its devices. It returns a channel
// that is closed when this rank has.
func (c *crew) onHost(b buffer.Any, m rangemapper.Mapper, mode access.Mode, visit func(rowsOf)) <-chan struct{} {
	c.q.Helper()
	done := make(chan struct{})
	celerity.HostFor(c.q, c.items(), setUp{c.call, bufferio.Access(storage.Of(b), m, mode), visit, done}, celerity.Lane("celerity meshes"))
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

// A residing is a library task on the rows that lie on a device. On a GPU it does nothing.
type residing struct {
	Data  bufferio.Accessor
	visit func(device int, rows rowsOf)
}

func (*residing) RunDevice(*celerity.Device) error { return nil }

func (t *residing) RunHost(h *celerity.Host) error {
	t.visit(h.Chunk().Lo(0), t.Data.Rows)
	return nil
}

// eachResident is eachSpan for rows that should lie on the members' devices alone.
//
// Those of a CPU are visited where they lie. Those of a GPU pass through the host, and then a task
// claims to change them on the device. So the host's copy becomes stale, and is freed.
func (c *crew) eachResident(b buffer.Any, spans []Span, mode access.Mode, visit func(played int, rows []byte)) <-chan struct{} {
	c.q.Helper()
	own := rangemapper.PerDeviceSpans(c.each, Map(spans, Span.box))
	if submit.Of(c.q).OnGPUs() {
		done := c.eachSpan(b, spans, mode, visit)
		celerity.Library(c.q, c.items(), residing{Data: bufferio.Access(storage.Of(b), own, access.ReadWrite)})
		return done
	}
	done, visited := make(chan struct{}), new(atomic.Int64)
	celerity.Library(c.q, c.items(), residing{bufferio.Access(storage.Of(b), own, mode), func(d int, rows rowsOf) {
		visit(d-c.first, rows(spans[d].Lo, spans[d].Hi))
		if visited.Add(1) == int64(c.last-c.first) {
			close(done)
		}
	}})
	return done
}

// A visiting is eachSpan or eachResident.
type visiting func(b buffer.Any, spans []Span, mode access.Mode, visit func(played int, rows []byte)) <-chan struct{}

// Visit shows f the rows [lo, hi) of a buffer where they lie, unless no member has any. It must
// not change or keep them, nor call this package.
//
// A dry run has the values that the host gave the buffer. If kernels were to compute them, it
// takes them from a recording of a real run, or fails with celerity.ErrDryRun.
func Visit[T any](m *Member, b buffer.Of[T], lo, hi int, f func(rows []T)) {
	type wish struct {
		Span
		Recording bool
	}
	wishes := All(m, wish{Span{lo, hi}, submit.Of(m.q).Settings.Record != ""})
	visit(m, b, Map(wishes, func(w wish) Span { return w.Span }), wishes[0].Recording, m.eachSpan, f)
}

// Read returns a copy of what Visit shows.
func Read[T any](m *Member, b buffer.Of[T], lo, hi int) []T {
	own := make([]T, (hi-lo)*b.Bounds().Len(1))
	Visit(m, b, lo, hi, func(rows []T) { copy(own, rows) })
	return own
}

// Load returns the member's rows of those that Store has set.
func Load[T any](m *Member, b buffer.Of[T], spans []Span) []T {
	own := make([]T, (spans[m.Number].Hi-spans[m.Number].Lo)*b.Bounds().Len(1))
	visit(m, b, spans, false, m.eachResident, func(rows []T) { copy(own, rows) })
	return own
}

func visit[T any](m *Member, b buffer.Of[T], spans []Span, recording bool, each visiting, f func([]T)) {
	if allEmpty(spans) || b.Bounds().Empty() {
		return
	}
	record, width := storage.Of(b), b.Bounds().Len(1)
	length := func(d int) int { return (spans[d].Hi - spans[d].Lo) * width }
	known := Together(m, f, func(fs []func([]T), known [][]storage.Rows) error {
		m.q.Helper()
		fill(known, record.Library.Preview)
		if !record.Library.Previewed && (m.q.DryRun() || recording) {
			all, err := celerity.Fence(m.q, b).Wait()
			if fill(known, []storage.Rows{{Data: scratch.Bytes(all)}}); err != nil {
				return err
			}
		}
		return m.await(each(b, spans, reads, func(i int, rows []byte) {
			if rows == nil { // the items are none, or have no size
				fs[i](make([]T, length(m.first+i)))
			} else {
				fs[i](unsafe.Slice((*T)(unsafe.Pointer(&rows[0])), length(m.first+i)))
			}
		}))
	})
	if m.dry {
		own := make([]T, length(m.Number))
		for _, rows := range known {
			to, from := scratch.Bytes(own), rows.Data
			if shift := (rows.First - spans[m.Number].Lo) * width * record.ElemSize; shift < len(to) && -shift < len(from) {
				copy(to[max(shift, 0):], from[max(-shift, 0):])
			}
		}
		f(own)
		scratch.Drop(own)
	}
}

// Write gives all rows of a buffer the members' values, and takes those lists.
func Write[T any](m *Member, b buffer.Of[T], cuts Cuts, values []T) {
	write(m, b, cuts.Spans(), values, m.eachSpan)
}

// Store is Write for some rows, which then lie on the members' devices alone.
func Store[T any](m *Member, b buffer.Of[T], spans []Span, values []T) {
	write(m, b, spans, values, m.eachResident)
}

func write[T any](m *Member, b buffer.Of[T], spans []Span, values []T, each visiting) {
	own := scratch.Bytes(values[:(spans[m.Number].Hi-spans[m.Number].Lo)*b.Bounds().Len(1)])
	Together(m, own, func(lists [][]byte, _ []bool) error {
		m.q.Helper()
		if allEmpty(spans) || b.Bounds().Empty() {
			return nil
		}
		notes := &storage.Of(b).Library
		notes.Previewed = true
		for i := 0; m.dry && i < len(lists); i++ {
			notes.Preview = append(notes.Preview, storage.Rows{First: spans[i].Lo, Data: lists[i]})
		}
		return m.await(each(b, spans, overwrites, func(i int, rows []byte) { scratch.Move(rows, lists[i]) }))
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

// Usable says why some buffers cannot be used, if one has not been made or has been freed.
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

// Readable is Usable for buffers that are to be read, and so must have been written.
func Readable(buffers ...buffer.Any) error {
	err := Usable(buffers...)
	for i := 0; err == nil && i < len(buffers); i++ {
		if b := storage.Of(buffers[i]); !b.Used && b.Contents == storage.Unwritten && !b.Bounds.Empty() {
			err = errors.New("nothing has written " + b.String() + " yet")
		}
	}
	return err
}

// Spend frees those of some buffers that a library has made only to be read once.
func Spend(m *Member, buffers ...buffer.Any) {
	Do(m, func() {
		m.q.Helper()
		for _, b := range buffers {
			if record := storage.Of(b); record.Library.ReadOnce {
				record.Owner.Free(record, m.call.site)
			}
		}
	})
}
