// Package trace is the timeline of a run, and its file.
//
// The file is in the JSON form of Chrome's trace events, which Perfetto opens. A
// rank is a process there, and a track is a thread. What a viewer has no place
// for stands in the events' arguments and in the object "celerity".
package trace

import (
	"cmp"
	"slices"
	"time"
)

// Version is that of the file's format. A reader ignores fields and tolerates
// kinds that it does not know, so adding either needs no new version.
const Version = 1

// A Trace holds the events of all ranks, on one clock.
type Trace struct {
	Program string `json:"program"`
	// Backend is "cpu" or "go" if a rank's devices share its threads.
	Backend string `json:"backend"`
	// Simulated names the modelled machine. It is empty for a real run.
	Simulated string `json:"simulated,omitempty"`
	// Failure is the error that ended the run, if one did.
	Failure string `json:"failure,omitempty"`
	Ranks   []Rank `json:"ranks"` // by number
}

// A Rank is one rank's part of a trace.
type Rank struct {
	Node    int `json:"node"`
	Devices int `json:"devices"`
	// ClockError bounds how far its times are from those of rank 0.
	ClockError time.Duration `json:"clock_error_ns"`
	// Missing is set if its events could not be fetched after a failure.
	Missing bool `json:"missing,omitempty"`
	// Dropped counts the events that did not fit. They ended between the two times.
	Dropped     int           `json:"dropped"`
	DroppedFrom time.Duration `json:"dropped_from_ns,omitempty"`
	DroppedTo   time.Duration `json:"dropped_to_ns,omitempty"`
	Events      []Event       `json:"-"` // in any order
	// Tasks describes some of those that the events belong to. A file has each once, at any rank.
	Tasks []Task `json:"tasks,omitempty"`
	// Moves are those of the whole job, in order. Only rank 0 has them.
	Moves []Move `json:"moves,omitempty"`
}

// A Kind says what an event is: one of instrgraph's kinds, or Schedule or Barrier.
// Horizons take no time, and are left out.
type Kind string

// The kinds of event.
const (
	Launch  Kind = "launch"
	Library Kind = "library"
	Copy    Kind = "copy"
	Fill    Kind = "fill"
	Add     Kind = "add"
	Send    Kind = "send"
	Receive Kind = "receive"
	Alloc   Kind = "alloc"
	Free    Kind = "free"
	Host    Kind = "host"
	Check   Kind = "check"
	Combine Kind = "combine"
	Vendor  Kind = "vendor"
	Signal  Kind = "signal"
	// Schedule is a stretch of the scheduler's work.
	Schedule Kind = "schedule"
	// Barrier is the moment at which a rank has finished all before a barrier.
	Barrier Kind = "barrier"
)

// Known reports whether this release has the kind.
func (k Kind) Known() bool {
	return k.OnStream() || slices.Contains([]Kind{Send, Receive, Alloc, Free, Host, Check, Combine, Vendor, Signal, Schedule, Barrier}, k)
}

// IsKernel reports whether the kind is the user's work on a device.
func (k Kind) IsKernel() bool { return k == Launch || k == Library }

// IsMessage reports whether the kind is one end of a message.
func (k Kind) IsMessage() bool { return k == Send || k == Receive }

// OnStream reports whether a backend does the work, on one of its streams.
func (k Kind) OnStream() bool { return k.IsKernel() || k == Copy || k == Fill || k == Add }

// A Label is what many events have in common. They share one, and never change it.
type Label struct {
	Kind Kind
	Name string // of the kernel or task, or else of the buffer
	Site string // "wave.go:31": the submit that caused the event
	Note string // the collective that it is a part of
	// Device is the rank's device that does the work, or -1 for the host, and Lane
	// names one of its streams, under the key "lane" in the file. They count only if
	// the kind is OnStream.
	Device int
	Lane   string
	// Packed says how much of a message belongs to each buffer, if it holds several. Name
	// then only sums them up. See [Event.Shares]. The pointer keeps labels comparable.
	Packed *[]Share
}

// Tiles is the Lane of the items that have run tile by tile. If a launch has others too,
// those are a second, later event with the same ID.
const Tiles = "tiles"

// A Share is the part of a message that belongs to one buffer.
type Share struct {
	Buffer string `json:"buffer"`
	Bytes  int    `json:"bytes"`
}

// An Event is one instruction, or a stretch of the scheduler's work.
type Event struct {
	*Label
	// ID is the instruction's number on its rank, from 1. After is the ID of the
	// dependency that ended last, looking through horizons, or 0.
	ID, After int
	// Arrived is when the scheduler handed the instruction over. A message lasts
	// from its posting until the executor sees it finished.
	Arrived, Began, Ended time.Duration
	// Size counts the items of a chunk, the tasks that were scheduled, or else bytes.
	Size int
	Peer int // of a message
	// Sequence is the same at both ends of a message, and differs between the
	// messages from one rank to another. It also numbers a rank's barriers.
	Sequence int
}

// Duration returns how long the event lasted.
func (e *Event) Duration() time.Duration { return e.Ended - e.Began }

// Shares returns the buffers of a message, whose bytes add up to its Size.
func (e *Event) Shares() []Share {
	if e.Packed != nil {
		return *e.Packed
	}
	return []Share{{e.Name, e.Size}}
}

// A Ref is an event with its rank.
type Ref struct {
	Rank int
	*Event
}

// A Message is a send and its receive.
type Message struct{ Send, Receive Ref }

// Messages returns the messages of which both ends are in the trace.
func (t *Trace) Messages() []Message {
	type half struct {
		channel, sequence int
		ref               Ref
	}
	count := 0
	for _, r := range t.Ranks {
		for i := range r.Events {
			if r.Events[i].Kind == Send {
				count++
			}
		}
	}
	sends, receives := make([]half, 0, count), make([]half, 0, count)
	for rank := range t.Ranks {
		for i := range t.Ranks[rank].Events {
			switch e := &t.Ranks[rank].Events[i]; e.Kind {
			case Send:
				sends = append(sends, half{rank*len(t.Ranks) + e.Peer, e.Sequence, Ref{rank, e}})
			case Receive:
				receives = append(receives, half{e.Peer*len(t.Ranks) + rank, e.Sequence, Ref{rank, e}})
			}
		}
	}
	order := func(a, b half) int { return cmp.Or(a.channel-b.channel, cmp.Compare(a.sequence, b.sequence)) }
	slices.SortFunc(sends, order)
	slices.SortFunc(receives, order)
	messages := make([]Message, 0, min(len(sends), len(receives)))
	for len(sends) > 0 && len(receives) > 0 {
		c := order(sends[0], receives[0])
		if c == 0 {
			messages = append(messages, Message{sends[0].ref, receives[0].ref})
		}
		if c <= 0 {
			sends = sends[1:]
		}
		if c >= 0 {
			receives = receives[1:]
		}
	}
	return messages
}

// Gap returns how many events were dropped, and the stretch in which some rank
// lacks them.
func (t *Trace) Gap() (dropped int, from, to time.Duration) {
	for _, r := range t.Ranks {
		if r.Dropped == 0 {
			continue
		}
		if dropped == 0 {
			from, to = r.DroppedFrom, r.DroppedTo
		}
		dropped, from, to = dropped+r.Dropped, min(from, r.DroppedFrom), max(to, r.DroppedTo)
	}
	return dropped, from, to
}
