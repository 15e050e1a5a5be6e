// Package task holds what a program submits, and derives the task graph from it.
package task

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Task is one step of a program. It is the same on every rank.
//
// Package submit fills a task in, on the program's goroutine. Once it has gone down to
// the scheduler nothing changes it, except that the scheduler and the executor each keep
// notes in a part of their own. Those lie here, and not in tables beside the tasks,
// because a steady step cannot afford a lookup.
type Task struct {
	// The fields that a steady step touches come first, to lie close together.
	SchedulerNotes
	ExecutorNotes
	template *Template // nil unless the task is recycled
	// Args is the submitted value of a kernel, host task or library task.
	Args   unsafe.Pointer
	Kernel *launch.Kernel
	// Split is how the range is divided. It is nil for horizons and epochs, and for
	// making and freeing a buffer.
	Split *split.Split
	// Checks are what a kernel's launches must test; see launch.Launch.
	Checks []access.Check

	Kind taskgraph.Kind
	Site callsite.Site
	// Title, unless empty, is what messages call the task; see Proxy.
	Title string

	// Accesses has one access for each of Struct.Fields. A fence has one, and no Struct.
	// The tasks of a Template share them, until UseBuffers.
	Accesses []Access
	Struct   *launch.Struct
	// Uncut marks the axes of the range that the task's options keep whole.
	Uncut [3]bool
	// Novel marks a kernel that is like none before it, in a program that seldom repeats itself.
	Novel bool
	// Agreement, on a host task, must be reached before the task runs. On an
	// epoch it is entered once the epoch has run. It may be nil.
	Agreement *agreement.Agreement

	// Each of these parts is for some kinds of task, and zero in the others.
	Callback // Host, Library
	Lifetime // Create, Free
	Wait     // Fence, Epoch
	Watch    // any task with chunks, in a checked run
}

// A Callback is the Go code of a host task or a library task, and how it is to be called.
type Callback struct {
	// Call runs a chunk on a bound copy of the task's Args.
	Call func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error
	// Lane names the host tasks that run in turn with this one.
	Lane string
	// Collective makes a host task run even where its chunk is empty.
	Collective bool
	// Dense asks for each region of a library task to be contiguous.
	Dense bool
}

// A Lifetime is the start or the end of a buffer's life.
type Lifetime struct {
	Buffer *storage.Buffer
	// Given is a new buffer's initial data, if Contents says that it has any.
	Contents storage.Contents
	Given    *hostmem.Block
}

// A Wait is how the program learns that a fence or an epoch has run.
type Wait struct {
	Done   chan struct{}  // is closed when the task has run
	Result unsafe.Pointer // the Go memory that a fence fills
	Last   bool           // the task is the epoch that ends the program
	// Unrecorded marks a fence whose result depends on the split, and so is of no use to a simulation.
	Unrecorded bool
}

// A Watch is what a checked run needs to watch a task's accesses.
type Watch struct {
	// Touches collects what chunks cannot judge alone. It may be nil.
	Touches *access.Touches
	// Marks has, for each access, the elements that were never set, or nil.
	Marks []*access.Marks
}

// SchedulerNotes is the part of a task that the scheduler's goroutine writes, before it
// hands the task's instructions to the executor.
type SchedulerNotes struct {
	// Notify is called, on this rank alone, when a horizon or epoch has run.
	Notify []func()
	// ID is the task's number in the task graph, from 1. It is 0 unless that is recorded.
	ID int
}

// ExecutorNotes is the part of a task that the executor's goroutine writes.
type ExecutorNotes struct {
	// Unfinished counts the task's instructions that have yet to finish.
	Unfinished int32
	// released is set by Release, and cleared when the task's template reuses it.
	released uint32
}

// An Access is a task's use of one buffer.
type Access struct {
	Buffer   *storage.Buffer
	Mapper   mapping.Mapper
	Mode     access.Mode
	Operator *reduce.Operator
	// Region is what all chunks together touch; see ResolveRegions.
	Region grid.Region
	// Snapshot has a kernel read a copy of its region, so that no item sees what another writes.
	Snapshot bool
}

// Rounds reports whether the access is a reduction whose bits depend on the order of its parts.
func (a *Access) Rounds() bool { return a.Mode.Reduces() && !a.Operator.Exact }

// Distribution returns the regions of one of the task's accesses.
func (t *Task) Distribution(i int) split.Distribution {
	return split.Distribution{Split: t.Split, Mapper: t.Accesses[i].Mapper}
}

// ResolveRegions fills in the Region of each access, which a task needs before it goes
// down. It calls the task's mappers, which may panic.
func (t *Task) ResolveRegions() {
	for i := range t.Accesses {
		a, d := &t.Accesses[i], t.Distribution(i)
		if a.Mode.Reduces() && d.Uniform(a.Buffer.Bounds) {
			// Even a kernel without items has a result: the identity.
			a.Region = d.Of(grid.Size(1), a.Buffer.Bounds)
		} else {
			a.Region = d.Total(a.Buffer.Bounds)
		}
	}
}

// UseBuffers gives each access the buffer that of returns for it, which must have the slot of
// the old one. Tasks that shared their Accesses with this one keep theirs.
func (t *Task) UseBuffers(of func(i int) *storage.Buffer) {
	shared := true
	for i := range t.Accesses {
		if b := of(i); b != t.Accesses[i].Buffer {
			if shared {
				t.Accesses, shared = slices.Clone(t.Accesses), false
			}
			t.Accesses[i].Buffer = b
		}
	}
}

// Transfers returns those of an exchange, which reads through its first access and writes
// through its second. For any other task it reports false.
func (t *Task) Transfers() (_ mapping.Routed, exchanges bool) {
	if t.Kind != taskgraph.Collective {
		return mapping.Routed{}, false
	}
	transfers, exchanges := t.Accesses[len(t.Accesses)-1].Mapper.(mapping.Routed)
	return transfers, exchanges
}

// Bulk returns as how many further tasks this one counts in a bounded table, for the lists
// that its mappers keep alive. It leaves room for a loop of the largest.
func (t *Task) Bulk() (tasks int) {
	const runsInATask, most = 64, 256
	for i := range t.Accesses {
		tasks += mapping.Bulk(t.Accesses[i].Mapper)
	}
	return min(tasks/runsInATask, most)
}

// Grain returns the lengths of the smallest chunk that the task's options allow.
func (t *Task) Grain() [3]int {
	grain := t.Split.Unit
	for a, uncut := range t.Uncut {
		if uncut {
			grain[a] *= max(mapping.CeilDiv(t.Split.Range.Len(a), grain[a]), 1)
		}
	}
	return grain
}

// Items returns the indices that a chunk of the task runs.
func (t *Task) Items(chunk grid.Box) launch.Items {
	items := launch.Items{Step: t.Split.Step}
	for a := range items.Step {
		items.Lo[a], items.Hi[a] = chunk.Lo(a), chunk.Hi(a)
	}
	return items
}

// Hash adds all that decides which messages a task with a split causes to a hash.
func (t *Task) Hash(hash uint64) uint64 {
	hash = digest.Mix(hash, t.Split.Hash)
	for i := range t.Accesses {
		a := &t.Accesses[i]
		hash = digest.Mix(digest.Mix(hash, uint64(a.Buffer.Slot)<<8|uint64(a.Mode)), mapping.Hash(a.Mapper))
	}
	return hash
}

// Shape returns a copy of the task that holds only what the generators look at.
func (t *Task) Shape() *Task {
	return &Task{
		template: t.Template(), Kind: t.Kind, Site: t.Site, Split: t.Split, Accesses: t.Accesses, Struct: t.Struct, Uncut: t.Uncut,
		Callback: Callback{Lane: t.Lane, Collective: t.Collective, Dense: t.Dense},
		Lifetime: Lifetime{Buffer: t.Buffer, Contents: t.Contents},
	}
}

// SameShape reports whether two tasks differ in nothing but their plain values, and
// in which buffers have their slots. In the same state they cause the same instructions.
func (t *Task) SameShape(o *Task) bool {
	return t.template == o.template && t.template != nil && !o.Novel || t.sameShape(o)
}

func (t *Task) sameShape(o *Task) bool {
	if t.Kind != o.Kind || t.Split == nil {
		return t.Kind == o.Kind && t.Buffer != nil && t.Buffer.Slot == o.Buffer.Slot && t.Contents == o.Contents && t.Site == o.Site
	}
	if t.Struct != o.Struct || len(t.Accesses) != len(o.Accesses) || t.Lane != o.Lane || t.Collective != o.Collective || t.Dense != o.Dense || t.Uncut != o.Uncut ||
		t.Split != o.Split && *t.Split != *o.Split {
		return false
	}
	for i := range t.Accesses {
		if a, b := &t.Accesses[i], &o.Accesses[i]; a.Buffer.Slot != b.Buffer.Slot || !mapping.Equal(a.Mapper, b.Mapper) || a.Mode != b.Mode || a.Snapshot != b.Snapshot {
			return false
		}
	}
	return true
}

// HasData reports whether the task makes a buffer with at least one given element.
func (t *Task) HasData() bool { return t.Contents == storage.Given && !t.Buffer.Bounds.Empty() }

// InSlotOf returns the task's buffer that has the slot of another, or else that one. A plan that
// is replayed knows only the buffers that it was made for.
func (t *Task) InSlotOf(b *storage.Buffer) *storage.Buffer {
	if t.Buffer != nil && t.Buffer.Slot == b.Slot {
		return t.Buffer
	}
	for i := range t.Accesses {
		if own := t.Accesses[i].Buffer; own.Slot == b.Slot {
			return own
		}
	}
	return b
}

// Name returns what graphs call the task.
func (t *Task) Name() string {
	switch {
	case t.Struct != nil:
		return t.Struct.Name
	case t.Buffer != nil:
		return t.Buffer.Label()
	}
	return ""
}

// A Proxy is a host task that one of this module's packages submits for the
// user. Messages name the user's call, such as "npy.Save", instead of the task.
type Proxy interface {
	Origin() (title string, site callsite.Site)
}

// String names the task in messages, such as "kernel step at wave.go:31".
func (t *Task) String() string {
	if t.Title != "" {
		return fmt.Sprintf("%s at %s", t.Title, t.Site)
	}
	kind := string(t.Kind)
	switch t.Kind {
	case taskgraph.Host, taskgraph.Library:
		kind += " task"
	case taskgraph.Epoch:
		if t.Last {
			return "the end of the program"
		}
		kind = "barrier"
	}
	return fmt.Sprintf("%s at %s", strings.TrimSpace(kind+" "+t.Name()), t.Site)
}

// FirstUse returns the first access to the buffer that the access i uses.
func (t *Task) FirstUse(i int) int {
	first := 0
	for t.Accesses[first].Buffer != t.Accesses[i].Buffer {
		first++
	}
	return first
}

// SoleUse reports whether no other access of the task has the buffer of access i.
func (t *Task) SoleUse(i int) bool {
	for j := range t.Accesses {
		if j != i && t.Accesses[j].Buffer == t.Accesses[i].Buffer {
			return false
		}
	}
	return true
}

// Explain adds the task's name and site to an error.
func (t *Task) Explain(err error) error { return fmt.Errorf("%s: %w", t, err) }

// Errorf returns an error about one of the task's accesses.
func (t *Task) Errorf(i int, format string, args ...any) error {
	who := t.String()
	if t.Struct != nil && t.Title == "" { // the fields of a proxy mean nothing to the user
		who += ": field " + t.Struct.Fields[i].Path
	}
	return fmt.Errorf("%s: %w", who, fmt.Errorf(format, args...))
}

// Overlap returns the error for two chunks that write the same elements through an access.
// A narrower mapper would only make the writes themselves invalid, so it advises none.
func (t *Task) Overlap(i int, first, second grid.Box, common grid.Region) error {
	a := &t.Accesses[i]
	advice := "let each item read what it needs and write elements of its own, or add with Reduce or Accumulate"
	switch m, builtIn := a.Mapper.(mapping.Affine); {
	case t.Kind != taskgraph.Kernel:
		advice = "let each chunk write its own part, or give the task a range of one item"
	case builtIn && slices.ContainsFunc(new(m.Spec()).Axes[:], func(axis mapping.Axis) bool { return axis.Div > 1 }):
		advice = "keep the items that share an element in one chunk with Multiple, or " + advice
	case a.Mode == access.ReadWrite:
		advice = "to read more than it writes, give the kernel a Read and a Write accessor of the buffer, each with its own mapper; to let several items add to one element, use Reduce or Accumulate"
	}
	return t.Errorf(i, "on a job with several devices, the chunks %s and %s both write %s of %s; %s", first, second, common, a.Buffer, advice)
}
