// Package record makes a trace of a run: each rank notes its events in memory of
// a fixed size, and rank 0 collects them at the end.
//
// Writing during the run was rejected. A rank often has one core, so the writing
// would show in the very times that it records.
package record

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/taskgraph"
)

// Limit returns how many instructions each of so many ranks keeps: few enough for
// a browser to open the file.
func Limit(ranks int) int { return min(max(1<<20/ranks, 1<<12), 1<<16) }

// A Recorder keeps the first and the last events of one rank.
type Recorder struct {
	// StreamName, unless nil, names the backend's streams. Otherwise a device has one
	// for kernels and one for copies.
	StreamName func(stream int) string

	instructions log
	recent       [1 << 12]ending // by ID
	barriers     int
	catalogue    catalogue
	labels       map[labelKey]*trace.Label
	tiled        map[*trace.Label]*trace.Label // for the parts of launches that have run in chains
	shortcuts    [1 << 8]shortcut              // by the instruction's address

	mu    sync.Mutex
	spans log
	moves []trace.Move
}

// An ending says when an instruction ended. For a horizon, by is the instruction
// that it last waited for, and otherwise the instruction itself.
type ending struct {
	id, by int
	at     time.Duration
}

// New returns a recorder that keeps limit instructions, and half as many
// stretches of scheduling.
func New(limit int) *Recorder {
	return &Recorder{
		instructions: log{limit: limit}, spans: log{limit: limit / 2}, labels: map[labelKey]*trace.Label{}, tiled: map[*trace.Label]*trace.Label{},
		catalogue: catalogue{limit: max(limit/16, 16), places: map[uint64]int{}},
	}
}

// Observe is an executor.Observer.
func (r *Recorder) Observe(e *executor.Event) {
	var last ending
	for _, distance := range e.Deps {
		id := e.ID - distance
		if dep := &r.recent[id&(len(r.recent)-1)]; dep.id == id && dep.at >= last.at {
			last = *dep
		}
	}
	mine := &r.recent[e.ID&(len(r.recent)-1)]
	if e.Kind == instrgraph.Horizon && !(e.EndsTask && e.Task.Kind == taskgraph.Epoch) {
		*mine = ending{e.ID, last.by, last.at}
		return
	}
	event := trace.Event{Label: r.label(e), ID: e.ID, After: last.by, Arrived: e.Admitted, Began: e.Issued, Ended: e.Finished, Size: e.Bytes}
	if e.Op != nil {
		event.Began, event.Ended = e.Op.Began, e.Op.Ended
	}
	switch e.Kind {
	case instrgraph.Launch, instrgraph.Library, instrgraph.Host, instrgraph.Check:
		items := e.Task.Items(e.Chunk)
		event.Size = items.Count()
	case instrgraph.Send, instrgraph.Receive:
		event.Peer, event.Sequence = e.Peer, e.Sequence
	case instrgraph.Copy:
		event.Size = e.CopiedBytes()
	case instrgraph.Fill:
		event.Size = e.Fill.Count * len(e.Fill.Pattern)
	case instrgraph.Alloc, instrgraph.Free:
		event.Size = e.Dst.Size
	case instrgraph.Horizon:
		r.barriers++
		event.Sequence = r.barriers
	}
	if e.Tiled.Items > 0 {
		event = r.noteTiled(e, event)
	}
	*mine = ending{e.ID, e.ID, event.Ended}
	*r.instructions.next() = event
}

// noteTiled splits the event of a launch that has run in a chain, and returns the later part.
func (r *Recorder) noteTiled(e *executor.Event, rest trace.Event) trace.Event {
	if r.tiled[rest.Label] == nil {
		label := *rest.Label
		label.Lane = trace.Tiles
		r.tiled[rest.Label] = &label
	}
	tiled := trace.Event{Label: r.tiled[rest.Label], ID: e.ID, Arrived: e.Admitted, Began: e.Tiled.Began, Ended: e.Tiled.Ended, Size: e.Tiled.Items}
	if e.Op == nil {
		return tiled
	}
	*r.instructions.next() = tiled
	rest.Size -= tiled.Size
	return rest
}

var scheduling = &trace.Label{Kind: trace.Schedule}

// Scheduled notes a stretch of the scheduler's work. Any goroutine may call it.
func (r *Recorder) Scheduled(began, ended time.Duration, tasks int) {
	r.mu.Lock()
	*r.spans.next() = trace.Event{Label: scheduling, Began: began, Ended: ended, Size: tasks}
	r.mu.Unlock()
}

// mostMoves bounds the moves that are kept.
const mostMoves = 1 << 12

// Moved notes that cuts move now. Any goroutine may call it.
func (r *Recorder) Moved(m trace.Move) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.At = clock.Now(); len(r.moves) < mostMoves {
		r.moves = append(r.moves, m)
	}
}

// Rank returns what has been kept. Observe must not be called any more.
func (r *Recorder) Rank(node, devices int) trace.Rank {
	r.mu.Lock()
	defer r.mu.Unlock()
	rank := trace.Rank{Node: node, Devices: devices, Tasks: r.catalogue.tasks, Moves: slices.Clone(r.moves), Events: slices.Concat(slices.Concat(r.instructions.blocks, r.spans.blocks)...)}
	for _, l := range []*log{&r.instructions, &r.spans} {
		if l.dropped == 0 {
			continue
		}
		if rank.Dropped == 0 {
			rank.DroppedFrom, rank.DroppedTo = l.from, l.to
		}
		rank.Dropped, rank.DroppedFrom, rank.DroppedTo = rank.Dropped+l.dropped, min(rank.DroppedFrom, l.from), max(rank.DroppedTo, l.to)
	}
	return rank
}

// A shortcut finds the label of a replayed instruction without hashing.
type shortcut struct {
	*instr.Instruction
	site   callsite.Site
	stream int
	label  *trace.Label
}

type labelKey struct {
	kind           instrgraph.Kind
	task           *launch.Struct
	title, note    string
	buffer         *storage.Buffer
	site           callsite.Site
	device, stream int
	shares         uint64 // a hash of those of a packed message
}

// maxLabels bounds the table of a program that makes buffers without end.
const maxLabels = 1 << 12

func (r *Recorder) label(e *executor.Event) *trace.Label {
	stream := 0
	if e.Op != nil {
		stream = e.Op.Stream
	}
	const golden = 0x9e3779b97f4a7c15
	s := &r.shortcuts[uint64(uintptr(unsafe.Pointer(e.Instruction)))*golden>>56]
	if s.Instruction == e.Instruction && s.site == e.Task.Site && s.stream == stream {
		return s.label
	}
	if e.Run != nil || e.Kind == instrgraph.Receive {
		r.catalogue.note(e.Task)
	}
	key := labelKey{kind: e.Kind, note: e.Note, site: e.Task.Site, stream: stream}
	if e.Run != nil {
		key.task, key.title, key.device = e.Task.Struct, e.Task.Title, e.Device
	} else {
		key.buffer, key.device = e.Subject()
	}
	if e.Packed != nil {
		for _, share := range e.Packed.Shares {
			key.shares = digest.Ints(key.shares, share.Buffer.ID, share.Bytes)
		}
	}
	label := r.labels[key]
	if label == nil {
		if len(r.labels) == maxLabels {
			clear(r.labels)
			clear(r.tiled)
		}
		label = r.newLabel(key, e.Packed)
		r.labels[key] = label
	}
	*s = shortcut{e.Instruction, e.Task.Site, stream, label}
	return label
}

func validText(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

func (r *Recorder) newLabel(key labelKey, packed *instr.Packed) *trace.Label {
	l := &trace.Label{Kind: trace.Kind(key.kind), Note: key.note}
	switch {
	case key.kind == instrgraph.Horizon:
		l.Kind = trace.Barrier
	case key.title != "":
		l.Name = key.title
	case key.task != nil:
		l.Name = key.task.Name
	case packed != nil:
		l.Name, l.Packed = validText(packed.String()), new([]trace.Share)
		for _, share := range packed.Shares {
			*l.Packed = append(*l.Packed, trace.Share{Buffer: validText(share.Buffer.Label()), Bytes: share.Bytes})
		}
	case key.buffer != nil:
		l.Name = validText(key.buffer.Label())
	}
	if key.site != 0 {
		l.Site = key.site.String()
	}
	if !l.Kind.OnStream() {
		return l
	}
	l.Device = key.device
	switch {
	case l.Device < 0:
	case r.StreamName != nil:
		l.Lane = r.StreamName(key.stream)
	case l.Kind.IsKernel():
		l.Lane = "kernels"
	default:
		l.Lane = "copies"
	}
	return l
}
