package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/transport"
)

// Config describes a run to trace.
type Config struct {
	Path     string
	Backend  string
	Topology *machine.Topology
	Clock    Clock
}

// A Run is one rank's share in tracing a real run. All its methods are called on
// the goroutine that owns the transport.
type Run struct {
	*Recorder
	config      Config
	rank        int
	origin      time.Duration // rank 0's time at the start
	first, last fix
	mine        *trace.Rank // once the rank has stopped
	written     bool
}

// Start is called by every rank before its executor runs. It fails at once if the
// trace could not be written at the end.
func Start(net transport.Transport, c Config) (*Run, error) {
	r := &Run{config: c, rank: net.Info().Rank}
	var err error
	// The program may change its directory.
	r.config.Path, err = filepath.Abs(c.Path)
	if err == nil && r.rank == 0 {
		err = atomicfile.Check(c.Path)
	}
	if err != nil {
		return nil, err
	}
	r.Recorder = New(Limit(c.Topology.Ranks()))
	origins, err := share(net, c.Clock.Now())
	if err != nil {
		return nil, err
	}
	r.origin = origins[0][0]
	r.first, err = align(net, c.Clock, c.Topology.Node)
	r.last = r.first
	return r, err
}

// Finish is called by every rank once its executor has finished. It writes the trace.
func (r *Run) Finish(net transport.Transport) error {
	if _, err := share(net, 0); err != nil { // now no executor runs
		return err
	}
	last, err := align(net, r.config.Clock, r.config.Topology.Node)
	if err != nil {
		return err
	}
	r.last = last
	t := r.begin()
	var part []byte
	if r.rank != 0 {
		part, err = encode(*r.stop())
		if err != nil {
			return err
		}
	}
	sizes, err := share(net, len(part))
	if err != nil {
		return err
	}
	err = withLink(net, slices.Max(slices.Concat(sizes...)), func(l *link) error {
		if r.rank != 0 {
			return l.send(0, part)
		}
		for rank := 1; rank < len(t.Ranks); rank++ {
			part, err := l.receive(rank, sizes[rank][0])
			if err == nil {
				t.Ranks[rank], err = decode(part)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || r.rank != 0 {
		return err
	}
	r.written = true // or it never will be
	return t.WriteFile(r.config.Path)
}

// Abandon takes the place of Finish on a rank whose run has failed. The transport
// carries nothing more, so the rank leaves its part beside the trace.
func (r *Run) Abandon() {
	if r.rank == 0 {
		return
	}
	if part, err := encode(*r.stop()); err == nil {
		_ = os.WriteFile(r.partPath(r.rank), part, 0o666) // the trace will say that it is missing
	}
}

// Salvage is called once every rank has closed the transport. It writes the trace
// of a failed run, with the parts that rank 0 can see.
func (r *Run) Salvage(failure error) error {
	if r.rank != 0 || r.written {
		return nil
	}
	t := r.begin()
	t.Failure = failure.Error()
	for rank := 1; rank < len(t.Ranks); rank++ {
		part, _ := os.ReadFile(r.partPath(rank))
		if decoded, err := decode(part); err == nil {
			t.Ranks[rank] = decoded
		}
		os.Remove(r.partPath(rank))
	}
	return t.WriteFile(r.config.Path)
}

// partPath holds the origin so that a part of another run is never taken.
func (r *Run) partPath(rank int) string {
	return filepath.Join(filepath.Dir(r.config.Path), fmt.Sprintf("celerity-trace-%x-%d.partial", r.origin, rank))
}

// begin returns a trace in which every other rank is missing.
func (r *Run) begin() *trace.Trace {
	topology := r.config.Topology
	t := &trace.Trace{Backend: r.config.Backend, Ranks: make([]trace.Rank, topology.Ranks())}
	if len(os.Args) > 0 {
		t.Program = filepath.Base(os.Args[0])
	}
	for rank := range t.Ranks {
		lo, hi := topology.DevicesOf(rank)
		t.Ranks[rank] = trace.Rank{Node: topology.Node(rank), Devices: hi - lo, Missing: true}
	}
	t.Ranks[r.rank] = *r.stop()
	return t
}

// stop returns the rank's events, on the trace's clock.
func (r *Run) stop() *trace.Rank {
	if r.mine != nil {
		return r.mine
	}
	lo, hi := r.config.Topology.DevicesOf(r.rank)
	r.mine = new(r.Rank(r.config.Topology.Node(r.rank), hi-lo))
	r.mine.ClockError = max(r.first.uncertainty, r.last.uncertainty)
	toRankZero := between(r.first, r.last)
	convert := func(t time.Duration) time.Duration { return toRankZero(t) - r.origin }
	for i := range r.mine.Events {
		e := &r.mine.Events[i]
		e.Began, e.Ended = convert(e.Began), convert(e.Ended)
		if e.Kind != trace.Schedule {
			e.Arrived = convert(e.Arrived)
		}
	}
	for i := range r.mine.Moves {
		r.mine.Moves[i].At = convert(r.mine.Moves[i].At)
	}
	if r.mine.Dropped > 0 {
		r.mine.DroppedFrom, r.mine.DroppedTo = convert(r.mine.DroppedFrom), convert(r.mine.DroppedTo)
	}
	return r.mine
}
