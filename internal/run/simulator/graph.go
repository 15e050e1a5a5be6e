package simulator

import (
	"fmt"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A node is all that is kept of an instruction, which is ten times as large.
type node struct {
	amount   float64 // seconds, or the bytes of a copy between memories
	edges    int32   // the last of a ring of those to its successors, or 0
	blockers int32   // before it is issued
	awaited  int32   // before a GPU starts it
	ref      int32   // its transfer, or the number of its fence
	role     role
	level    priority
	from, to int8 // devices, or onHost
	ordered  bool // a GPU can order it after others of its kind
	issued   bool
	paced    bool
}

type role uint8

const (
	done     role = iota
	inline        // the executor does it while issuing it
	compute       // on the device to
	hostTask      // on a thread of its own
	copying
	sending
	receiving
	fence
	barrier
)

type edge struct {
	to   uint32
	next int32
}

// A graph holds a rank's unfinished instructions, by numbers that may wrap around.
type graph struct {
	ring                   []node // its length is a power of two
	oldest, handed, newest uint32 // those from handed on are still with the scheduler
	unfinished             int
}

func newGraph() graph { return graph{ring: make([]node, 16)} }

func (g *graph) at(id uint32) *node { return &g.ring[int(id)&(len(g.ring)-1)] }

func (g *graph) add(n node) (id uint32) {
	if int(g.newest-g.oldest) == len(g.ring) {
		old := *g
		g.ring = make([]node, 2*len(g.ring))
		for id := g.oldest; id != g.newest; id++ {
			*g.at(id) = *old.at(id)
		}
	}
	*g.at(g.newest) = n
	g.newest++
	g.unfinished++
	return g.newest - 1
}

// admit prices an instruction, and links it to those that are unfinished.
func (r *rank) admit(in *instr.Instruction, t *task.Task) {
	id := r.add(r.describe(in, t))
	n := r.at(id)
	n.blockers, n.awaited = 1, 1 // the hand-over, and its own issue
	for _, distance := range in.Deps {
		if distance > int(id-r.oldest) {
			continue
		}
		before := r.at(id - uint32(distance))
		if before.role == done {
			continue
		}
		both := n.ordered && before.ordered
		if both {
			n.awaited++
		}
		if !both || !before.issued {
			n.blockers++
		}
		r.s.connect(before, id)
	}
	if r.s.timeline != nil {
		r.s.timeline.admit(r, id, in, t)
	}
}

func (s *Simulator) connect(before *node, to uint32) {
	i := s.edges.add(edge{to: to})
	if added := s.edges.at(i); before.edges == 0 {
		added.next = i
	} else {
		last := s.edges.at(before.edges)
		added.next, last.next = last.next, i
	}
	before.edges = i
}

// successors yields the edges of a ring, oldest first. They may be freed meanwhile.
func (s *Simulator) successors(last int32, yield func(i int32, to uint32)) {
	if last == 0 {
		return
	}
	for i := s.edges.at(last).next; ; {
		e := *s.edges.at(i)
		yield(i, e.to)
		if i == last {
			return
		}
		i = e.next
	}
}

func place(m device.Memory) int8 { return int8(max(m.Device(), onHost)) }

func (r *rank) describe(in *instr.Instruction, t *task.Task) node {
	s, reused := r.s, 0.0
	if r.tiles != nil {
		reused = r.tiles.Reused(in, t)
	}
	switch in.Kind {
	case instrgraph.Launch, instrgraph.Library:
		seconds := s.kernelSeconds(in, t, reused)
		s.totals.KernelSeconds += seconds
		return r.onDevice(in, int8(in.Device), computing, seconds)
	case instrgraph.Host:
		return node{role: hostTask, amount: s.hostSeconds(in, t)}
	case instrgraph.Copy:
		from, to := place(in.Src.Memory), place(in.Dst.Memory)
		bytes := float64(in.CopiedBytes())
		if from != to && !s.Machine.OnCPU() {
			return node{role: copying, from: from, to: to, amount: bytes, ordered: true}
		}
		return r.streaming(in, to, 2*bytes)
	case instrgraph.Fill:
		return r.streaming(in, place(in.Dst.Memory), float64(in.Fill.Count*len(in.Fill.Pattern)))
	case instrgraph.Add:
		return r.streaming(in, place(in.Dst.Memory), 3*float64(in.Bytes))
	case instrgraph.Send:
		s.totals.Messages++
		s.totals.Bytes += in.Bytes
		return node{role: sending, paced: in.Paced, ref: s.match(end{r.number, r.newest, place(in.Src.Memory), false}, int32(in.Peer), in.Bytes, true)}
	case instrgraph.Receive:
		return node{role: receiving, ref: s.match(end{r.number, r.newest, place(in.Dst.Memory), false}, int32(in.Peer), in.Bytes, false)}
	case instrgraph.Combine:
		return node{role: inline, amount: float64(in.States()*in.Operator.StateSize) / s.Machine.Host.Bandwidth}
	case instrgraph.Alloc, instrgraph.Free:
		return node{role: inline, amount: s.allocationSeconds(in)}
	case instrgraph.Signal:
		r.admitted++
		return node{role: fence, ref: int32(r.admitted)}
	case instrgraph.Horizon:
		if in.EndsTask && t.Kind == taskgraph.Epoch {
			return node{role: barrier}
		}
	default:
		s.fail(fmt.Errorf("the simulator has no cost for an instruction of the kind %s", in.Kind))
	}
	return node{role: inline}
}

func (r *rank) onDevice(in *instr.Instruction, device int8, level priority, seconds float64) node {
	if in.Urgent {
		level -= moving - urgentlyMoving
	}
	m := r.s.Machine
	return node{role: compute, to: device, level: level, amount: m.Device.StartSeconds + seconds, ordered: !m.OnCPU()}
}

// streaming describes work that only moves bytes through one memory.
func (r *rank) streaming(in *instr.Instruction, device int8, bytes float64) node {
	if device == onHost && !r.s.Machine.OnCPU() {
		return node{role: inline, amount: bytes / r.s.Machine.Host.Bandwidth}
	}
	return r.onDevice(in, max(device, 0), moving, r.s.memorySeconds(bytes, bytes))
}

// unblock has the executor issue an instruction once nothing else blocks it.
func (r *rank) unblock(id uint32) {
	n, host := r.at(id), &r.s.Machine.Host
	n.blockers--
	if n.blockers > 0 {
		return
	}
	seconds := host.InstructionSeconds
	switch n.role {
	case inline:
		seconds += n.amount
	case compute, copying:
		seconds += host.LaunchSeconds
		if r.submitters != nil {
			seconds -= host.DriverSeconds
		}
	case sending, receiving:
		seconds += r.s.linkOf(r.s.transfers.at(n.ref)).MessageSeconds
	}
	r.s.totals.ExecutorSeconds += seconds
	r.executor.add(executing, seconds, action{issued, r.number, id})
}

func (r *rank) issued(id uint32) {
	n := r.at(id)
	n.issued = true
	if n.ordered {
		r.s.successors(n.edges, func(_ int32, to uint32) {
			if r.at(to).ordered {
				r.unblock(to)
			}
		})
	}
	if r.submitters == nil || n.role != compute && n.role != copying {
		r.start(id)
		return
	}
	gpu := n.to
	if n.role == copying && n.from != onHost { // a copy runs on the GPU that sends
		gpu = n.from
	}
	r.submitters[gpu].add(executing, r.s.Machine.Host.DriverSeconds, action{submitted, r.number, id})
}

// start runs an instruction once it is issued, and all before it have finished.
func (r *rank) start(id uint32) {
	n, s, finish := r.at(id), r.s, action{finished, r.number, id}
	n.awaited--
	if n.awaited > 0 {
		return
	}
	if s.timeline != nil && (n.role == copying || n.role == hostTask) {
		s.timeline.begin(finish)
	}
	switch n.role {
	case compute:
		r.devices[n.to].add(n.level, n.amount, finish)
	case hostTask:
		s.after(n.amount, finish)
	case copying:
		s.enqueue(s.transfers.add(transfer{bytes: n.amount, from: end{r.number, id, n.from, true}, to: end{r.number, id, n.to, true}}))
	case sending, receiving:
		if !n.paced || r.pacer.Ready(int(s.transfers.at(n.ref).to.rank), int(id)+1) {
			s.post(n.ref, n.role == sending)
		}
	default:
		r.finish(id)
	}
}

func (r *rank) finish(id uint32) {
	n, s := *r.at(id), r.s
	if s.timeline != nil {
		s.timeline.finish(r, id)
	}
	r.at(id).role = done
	for r.unfinished--; r.oldest != r.newest && r.at(r.oldest).role == done; {
		r.oldest++
	}
	s.successors(n.edges, func(i int32, to uint32) {
		s.edges.free(i)
		if n.ordered && r.at(to).ordered {
			r.start(to)
		} else {
			r.unblock(to)
		}
	})
	switch n.role {
	case sending:
		if !n.paced {
			break
		}
		if next := r.pacer.Done(int(s.transfers.at(n.ref).to.rank), int(id)+1); next != 0 {
			s.post(r.at(uint32(next-1)).ref, true)
		}
	case barrier:
		s.enter(atBarrier, r.submitted[atBarrier])
	case fence:
		delete(r.fetching, n.ref)
	}
	if n.role == fence || r.state == awaitingRoom {
		r.resume()
	}
}
