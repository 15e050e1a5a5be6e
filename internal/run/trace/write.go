package trace

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
)

type header struct {
	Version int `json:"version"`
	*Trace
}

// viewerOnly is the category of events that repeat for a viewer what the others say.
const viewerOnly = "guide"

// WriteFile replaces the file at path with the trace. It does not wait for the disk.
func (t *Trace) WriteFile(path string) error {
	return atomicfile.WithDraft(path, func(f *os.File, target string) error {
		if err := t.Write(f); err != nil {
			return err
		}
		if err := f.Close(); err != nil {
			return err
		}
		os.Remove(target) // or ext4 would send the draft to the disk first
		return os.Rename(f.Name(), target)
	})
}

// Write writes the trace, one event a line.
func (t *Trace) Write(out io.Writer) error {
	head, err := json.Marshal(header{Version, t.withEachTaskOnce()})
	if err != nil {
		return err
	}
	messages := t.Messages()
	w := &writer{out: out, labels: map[*Label][]byte{}, threads: make(map[*Event]int, 2*len(messages))}
	w.text = fmt.Appendf(make([]byte, 0, 2*pieceBytes), `{"celerity":%s,"displayTimeUnit":"ns","traceEvents":[`, head)
	for rank := range t.Ranks {
		w.rank(t, rank)
	}
	for id, m := range messages {
		w.arrow(id+1, m)
	}
	w.text = append(w.text, "\n]}\n"...)
	w.flush()
	return w.err
}

const pieceBytes = 64 << 10

// A writer formats events itself, since encoding/json takes longer over one than
// a short kernel runs.
type writer struct {
	out  io.Writer
	text []byte
	err  error

	started bool
	thread  int               // the latest; they are numbered across the ranks
	threads map[*Event]int    // of the messages
	labels  map[*Label][]byte // as text
}

func (w *writer) flush() {
	if w.err == nil {
		_, w.err = w.out.Write(w.text)
	}
	w.text = w.text[:0]
}

// open starts an event. Process 0 and thread 0 mean "idle" to Perfetto.
func (w *writer) open(phase byte, rank, thread int) {
	if len(w.text) > pieceBytes {
		w.flush()
	}
	if w.started {
		w.text = append(w.text, ',')
	}
	w.started = true
	w.text = append(append(w.text, "\n"+`{"ph":"`...), phase)
	w.number(`","pid":`, rank+1)
	w.number(`,"tid":`, thread)
}

func (w *writer) number(key string, n int) {
	w.text = strconv.AppendInt(append(w.text, key...), int64(n), 10)
}

// time writes microseconds, to the nanosecond.
func (w *writer) time(key string, d time.Duration) {
	w.text = append(w.text, key...)
	if d < 0 {
		w.text, d = append(w.text, '-'), -d
	}
	w.text = strconv.AppendInt(w.text, int64(d/1000), 10)
	ns := d % 1000
	w.text = append(w.text, '.', '0'+byte(ns/100), '0'+byte(ns/10%10), '0'+byte(ns%10))
}

func quote(s string) []byte {
	text, _ := json.Marshal(s) // a string cannot fail
	return text
}

func (w *writer) name(what string, rank, thread int, name string, order int) {
	w.open('M', rank, thread)
	w.text = fmt.Appendf(w.text, `,"name":"%s_name","args":{"name":%s}}`, what, quote(name))
	w.open('M', rank, thread)
	w.text = fmt.Appendf(w.text, `,"name":"%s_sort_index","args":{"sort_index":%d}}`, what, order)
}

func (w *writer) rank(t *Trace, rank int) {
	r, name := &t.Ranks[rank], fmt.Sprintf("rank %d", rank)
	if t.Simulated != "" {
		name += " (simulated)"
	}
	w.name("process", rank, rank+1, name, rank)
	w.thread = max(w.thread, len(t.Ranks)) // a thread with a process's number is its main one
	row := func(name string) {
		w.thread++
		w.name("thread", rank, w.thread, name, w.thread)
	}
	for _, track := range r.Tracks() {
		for i, events := range track.Rows() {
			if i == 0 {
				row(track.Name)
			} else {
				row(fmt.Sprintf("%s (%d)", track.Name, i+1))
			}
			for _, e := range events {
				w.event(rank, e)
			}
		}
	}
	if len(r.Moves) > 0 {
		row("balance")
	}
	for _, m := range r.Moves {
		w.guide(rank, w.thread, m.At, 0, fmt.Sprintf("cuts move to %.2f-%.2f of an even share", m.Smallest, m.Largest))
	}
	if r.Dropped > 0 {
		row("dropped")
		w.guide(rank, w.thread, r.DroppedFrom, r.DroppedTo-r.DroppedFrom, fmt.Sprintf("%d events did not fit", r.Dropped))
	}
}

func (w *writer) event(rank int, e *Event) {
	label := w.labels[e.Label]
	if label == nil {
		label = e.text()
		w.labels[e.Label] = label
	}
	w.open('X', rank, w.thread)
	w.time(`,"ts":`, e.Began)
	w.time(`,"dur":`, e.Duration())
	w.text = append(w.text, label...)
	w.number("", e.Size)
	if e.Kind != Schedule {
		w.number(`,"id":`, e.ID)
		w.number(`,"after":`, e.After)
		w.time(`,"arrived":`, e.Arrived)
	}
	if e.Kind.IsMessage() {
		w.number(`,"peer":`, e.Peer)
		w.threads[e] = w.thread
	}
	if e.Kind.IsMessage() || e.Kind == Barrier {
		w.number(`,"sequence":`, e.Sequence)
	}
	w.text = append(w.text, "}}"...)
}

// text is the part of an event from its category to the key of its size.
func (l *Label) text() []byte {
	text := fmt.Appendf(nil, `,"cat":%s,"name":%s,"args":{`, quote(string(l.Kind)), quote(l.Title()))
	optional := func(key, value string) {
		if value != "" {
			text = fmt.Appendf(text, `"%s":%s,`, key, quote(value))
		}
	}
	optional("site", l.Site)
	optional("collective", l.Note)
	if l.Packed != nil {
		shares, _ := json.Marshal(l.Packed) // strings and numbers cannot fail
		text = fmt.Appendf(text, `"packed":%s,`, shares)
	}
	if l.Kind.OnStream() {
		text = fmt.Appendf(text, `"device":%d,`, l.Device)
		optional("lane", l.Lane)
	}
	return fmt.Appendf(text, `"%s":`, l.Kind.Unit())
}

// Unit says what the Size of such an event counts.
func (k Kind) Unit() string {
	switch k {
	case Launch, Library, Host, Check:
		return "items"
	case Schedule:
		return "tasks"
	}
	return "bytes"
}

func (w *writer) guide(rank, thread int, at, duration time.Duration, plainName string) {
	w.open('X', rank, thread)
	w.time(`,"ts":`, at)
	w.time(`,"dur":`, duration)
	w.text = append(append(append(w.text, `,"cat":"`+viewerOnly+`","name":"`...), plainName...), `"}`...)
}

// arrow joins a send to a mark just inside the end of its receive. Perfetto draws
// an arrow to the start of an event, and a receive is often posted long before
// the send. Both ends lie strictly inside their events, whatever the rounding.
func (w *writer) arrow(id int, m Message) {
	const inside = 4 * time.Nanosecond
	from, to := m.Send.Began+inside/2, m.Receive.Ended-inside
	if from >= m.Send.Ended || to <= max(from, m.Receive.Began) {
		return
	}
	thread := w.threads[m.Receive.Event]
	w.open('s', m.Send.Rank, w.threads[m.Send.Event])
	w.time(`,"ts":`, from)
	w.number(`,"cat":"message","name":"message","id":`, id)
	w.text = append(w.text, '}')
	w.guide(m.Receive.Rank, thread, to, inside/2, "delivered")
	w.open('f', m.Receive.Rank, thread)
	w.time(`,"ts":`, to+inside/4)
	w.number(`,"bp":"e","cat":"message","name":"message","id":`, id)
	w.text = append(w.text, '}')
}
