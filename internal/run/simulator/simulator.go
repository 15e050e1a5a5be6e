// Package simulator predicts how long a program takes on a modelled machine.
//
// The program runs once, as in a dry run, and its requests form one stream. Every
// rank has a real scheduler that reads the stream at its own pace. The
// instructions that come out are priced, cut down to small nodes, and played as
// discrete events on three kinds of resource:
//
//   - a processor (a device, a scheduler or an executor) does one thing at a time;
//   - a port (of a device or a NIC) shares its bandwidth among transfers;
//   - a delay (a link's latency) holds any number of things for a fixed time.
//
// The simulation advances inside [Simulator.Submit], until some rank needs a
// request that the program has yet to make. So memory does not grow with the
// length of a run. No clock is read: the same program gives the same prediction.
package simulator

import (
	"context"
	"errors"
	"fmt"
	"math/bits"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Simulator plays one run. It is not safe for concurrent use.
type Simulator struct {
	*Request
	Topology *machine.Topology
	Info     device.Info // of every rank

	clock
	ctx   context.Context
	err   error
	ranks []*rank

	stream  fifo[entry]
	dropped int   // entries that every rank has read
	starved *rank // has read them all
	ended   bool

	soon, agreement          *delay
	meetings                 [2]meeting
	local, network, hostLink *link
	transfers                pool[transfer]
	lines                    [2]map[pair]line
	edges                    pool[edge]

	work     abi.Totals
	timeline *timeline // nil unless tracing
	ledger
}

// An entry is a request of the program, or its wait for a fence.
type entry struct {
	request scheduler.Request
	fence   int // from 1
	readers int // ranks that have yet to read it
}

// MostDevices is the largest job that can be simulated.
const MostDevices = 1 << 16

// Check reports whether the machine can hold the job.
func (r *Request) Check() error {
	if err := r.Machine.Check(); err != nil {
		return fmt.Errorf("the machine: %w", err)
	}
	m := r.Machine
	switch {
	case r.Devices < 1 || r.Devices > MostDevices:
		return fmt.Errorf("a simulated job has from 1 to %d devices, not %d", MostDevices, r.Devices)
	case r.DevicesPerRank < 1 || r.DevicesPerRank > instr.MaxDevices || m.Node.Devices%r.DevicesPerRank != 0:
		return fmt.Errorf("a node of %s has %d devices, which ranks of %d cannot share out", m.Name, m.Node.Devices, r.DevicesPerRank)
	case r.Devices%r.DevicesPerRank != 0:
		return fmt.Errorf("%d devices cannot be shared out among ranks of %d", r.Devices, r.DevicesPerRank)
	case r.Devices > m.Node.Devices && m.Network == nil:
		return fmt.Errorf("%s has no [network], so it has only the %d devices of one node", m.Name, m.Node.Devices)
	}
	return nil
}

// New lays a job out on the machine. Start must follow.
func New(r *Request) (*Simulator, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	m := r.Machine
	s := &Simulator{
		Request:  r,
		Topology: machine.Packed(r.Devices/r.DevicesPerRank, m.Node.Devices/r.DevicesPerRank, r.DevicesPerRank),
		Info:     device.Info{Name: m.Backend, Devices: r.DevicesPerRank, HostAddressable: m.OnCPU(), Orders: !m.OnCPU()},
		meetings: [2]meeting{{entered: map[int]int{}}, {entered: map[int]int{}}},
		lines:    [2]map[pair]line{{}, {}},
		ledger:   ledger{atBarrier: map[int]Totals{}},
	}
	nodes := s.Topology.Node(s.Topology.Ranks()-1) + 1
	s.totals.NICs = make([]NIC, nodes*m.Node.NICs)
	s.local, s.network = s.newLink(m.Local, r.Devices, m.Node.Devices), s.newLink(m.Network, nodes*m.Node.NICs, 1)
	s.hostLink = s.newLink(&machine.Link{LatencySeconds: m.Device.StartSeconds, Bandwidth: m.Device.HostBandwidth}, r.Devices, 1)

	// The ranks agree in ⌈log₂ n⌉ rounds of one short message each.
	round, widest := 0.0, m.Local
	if nodes > 1 {
		widest = m.Network
	}
	if widest != nil {
		round = widest.LatencySeconds + 2*widest.MessageSeconds
	}
	s.soon, s.agreement = s.newDelay(0), s.newDelay(round*float64(bits.Len(uint(s.Topology.Ranks()-1))))
	return s, nil
}

// Start gives each rank its scheduler. If traced is set, Trace will work.
func (s *Simulator) Start(ctx context.Context, configure func(rank int) scheduler.Config, traced bool) {
	s.ctx = ctx
	for number := range s.Topology.Ranks() {
		if s.Folded && s.Topology.Node(number) > 0 {
			break
		}
		config := configure(number)
		config.Memory.Check = false
		if config.Memory.DeviceBytes == 0 {
			config.Memory.DeviceBytes = int(s.Machine.Device.CapacityBytes)
		}
		s.ranks = append(s.ranks, s.newRank(number, config))
		s.soon.add(action{step: plan, rank: int32(number)})
	}
	if traced {
		s.timeline = newTimeline(s)
	}
}

// Submit takes the program's next task or flush. The program waits for every epoch.
func (s *Simulator) Submit(request scheduler.Request) error {
	if t := request.Task; t != nil && t.Kind == taskgraph.Epoch {
		s.ended = t.Last
		s.submitBarrier()
	} else if t != nil {
		s.submitTask(t)
	}
	return s.run(entry{request: request})
}

// Await says that the program waits for a fence, counted from 1.
func (s *Simulator) Await(fence int) error { return s.run(entry{fence: fence}) }

func (s *Simulator) run(e entry) error {
	e.readers = len(s.ranks)
	s.stream.push(e)
	if r := s.starved; r != nil {
		s.starved = nil
		r.plan()
	}
	for ticks := 0; s.starved == nil && s.err == nil && s.tick(); ticks++ {
		if ticks%4096 == 0 && s.ctx.Err() != nil {
			s.fail(context.Cause(s.ctx))
		}
	}
	if s.starved == nil && (!s.ended || s.meetings[atBarrier].agreed < s.barriers) {
		s.fail(errors.New("the simulated ranks wait for each other for ever"))
	}
	return s.err
}

func (s *Simulator) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func errMismatch(p pair, one float64, other int) error {
	return fmt.Errorf("the ends of a simulated message from rank %d to rank %d differ: one has %.0f bytes and the other %d", p.from, p.to, one, other)
}
