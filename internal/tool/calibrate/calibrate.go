// Package calibrate measures the machine that it runs on, for the simulator.
//
// Each figure of a machine has an experiment: a small time loop on the public
// API. The experiments run under a launcher. The figures are then fitted, so that
// the simulator predicts what the experiments took.
package calibrate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/model/machine"
)

// A Bench runs experiments for real.
type Bench interface {
	// measure runs them on so many ranks: on different nodes if apart is set.
	measure(ctx context.Context, o order, ranks int, apart bool) (finding, error)
}

// A Calibration finds the figures of one machine.
type Calibration struct {
	Bench
	// Devices is how many a node has. With 0 they are its GPUs, or else its cores.
	Devices int
	// NICs is how many a node has, or 0 if the network is not to be measured.
	NICs int
	// From, unless nil, has all figures but those of the links.
	From     *machine.Model
	Progress func(doing string)

	model   *machine.Model
	sources map[string]string
	threads int
	times   times
}

// Run returns the machine, and the source of each figure by its key.
func (c *Calibration) Run(ctx context.Context, name string) (*machine.Model, map[string]string, error) {
	c.sources, c.times = map[string]string{}, times{}
	err := c.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	m := c.model
	m.Name = name
	if c.From == nil {
		err = c.device(ctx)
	}
	if err == nil && m.Node.Devices > 1 {
		c.Progress("the link inside a node")
		err = c.link(ctx, m, m.Local, "local")
	}
	if err == nil && c.NICs > 0 {
		c.Progress("the network")
		m.Node.NICs, m.Network, c.sources["node.nics"] = c.NICs, guessLink(), "given"
		apart := *m
		apart.Node.Devices, apart.Node.NICs, apart.Node.Memory = 1, 1, nil
		err = c.link(ctx, &apart, m.Network, "network")
	}
	return m, c.sources, err
}

// survey finds the backend, and sets up the model with first guesses.
func (c *Calibration) survey(ctx context.Context) error {
	found, err := c.measure(ctx, order{}, 1, false)
	if err != nil {
		return err
	}
	m := guess(found.Backend)
	switch {
	case found.Backend == "go":
		return fmt.Errorf("the simulator does not model the backend %s", found.Backend)
	case c.From != nil && c.From.Backend != found.Backend:
		return fmt.Errorf("%s has the backend %s, and this machine has %s", c.From.Name, c.From.Backend, found.Backend)
	case c.From != nil:
		*m = *c.From
	case c.Devices > 0:
		m.Node.Devices, c.sources["node.devices"] = c.Devices, "given"
	case m.OnCPU():
		m.Node.Devices, c.sources["node.devices"] = runtime.NumCPU(), "the cores"
	default:
		m.Node.Devices, c.sources["node.devices"] = found.Devices, "the GPUs"
	}
	if m.OnCPU() {
		c.threads = max(runtime.NumCPU()/m.Node.Devices, 1)
	}
	if m.Node.Devices > 1 {
		m.Local = guessLink()
	}
	c.model = m
	return nil
}

func guess(backend string) *machine.Model {
	m := &machine.Model{
		Backend: backend,
		Device: machine.Device{
			NarrowRate: 1e11, WideRate: 1e11, DivisionRate: 1e10, ScatteredRate: 1e9, UnhiddenShare: 1, UnhiddenMemoryShare: 0.5, ItemsToFill: 1,
			AllocationSeconds: 1e-6, ClearingBandwidth: 1e10,
		},
		Host: machine.Host{TaskSeconds: 1e-7, PlanSeconds: 1e-6, LaunchSeconds: 1e-7, Bandwidth: 1e10},
	}
	if !m.OnCPU() {
		m.Node.GPUAwareMPI, m.Device.HostBandwidth = true, 1e10
	}
	return m
}

func guessLink() *machine.Link {
	return &machine.Link{LatencySeconds: 1e-6, Bandwidth: 1e9, MessageSeconds: 1e-7, EagerBytes: 8192}
}

const passes = 3

// run measures the experiments of some figures, and more.
func (c *Calibration) run(ctx context.Context, figures []figure, apart bool, passes int, more ...experiment) error {
	for _, f := range figures {
		c.sources[f.key] = "measured: " + f.source
		more = append(more, f.experiment, f.less)
	}
	// A launch has one number of ranks. Those that only schedule need no launcher.
	orders := map[int][]experiment{}
	for _, e := range more {
		ranks := e.Ranks
		if e.onlySchedules() {
			ranks = 1
		}
		if e.Kind != "" && !slices.Contains(orders[ranks], e) {
			orders[ranks] = append(orders[ranks], e)
		}
	}
	for _, ranks := range slices.Sorted(maps.Keys(orders)) {
		found, err := c.measure(ctx, order{Experiments: orders[ranks], Threads: c.threads, Passes: passes}, ranks, apart)
		if err != nil {
			return err
		}
		for i, e := range orders[ranks] {
			c.times[e] = found.Seconds[i]
		}
	}
	return nil
}

// Sizes of the experiments.
const (
	fewBytes     = 128
	cpuItems     = 1 << 10 // for each thread
	gpuItems     = 1 << 20
	leastStream  = 1 << 16
	mostStream   = 1 << 29
	mostTogether = 1 << 31 // for all devices of a node, if they share its memory
)

func (c *Calibration) items() int {
	if c.model.OnCPU() {
		return cpuItems * c.threads
	}
	return gpuItems
}

func (c *Calibration) device(ctx context.Context) error {
	c.Progress("a device")
	m, items := c.model, c.items()
	d, h := &m.Device, &m.Host
	one := func(k kind, size int) experiment { return experiment{Kind: k, Ranks: 1, Size: size} }
	figures := []figure{
		{key: "host.task_seconds", value: &h.TaskSeconds, experiment: one(submitting, fewBytes), source: "a dry run that replays"},
		{key: "host.plan_seconds", value: &h.PlanSeconds, experiment: experiment{Kind: planning, Ranks: plannedRanks, Size: fewBytes}, source: "a dry run that does not"},
		{key: "host.launch_seconds", value: &h.LaunchSeconds, experiment: one(streaming, fewBytes), source: "a chain of tiny kernels"},
		{key: "device.narrow_rate", value: &d.NarrowRate, rate: true, experiment: one(narrow, items), source: "products and sums of float32"},
		{key: "device.wide_rate", value: &d.WideRate, rate: true, experiment: one(wide, items), source: "the same of float64"},
		{key: "device.division_rate", value: &d.DivisionRate, rate: true, experiment: one(dividing, items), source: "square roots and quotients"},
		{key: "device.unhidden_share", value: &d.UnhiddenShare, experiment: one(mixing, items), source: "those beside products and sums"},
		{key: "device.scattered_rate", value: &d.ScatteredRate, rate: true, experiment: one(scattering, items), source: "look-ups in a table"},
		{key: "device.items_to_fill", value: &d.ItemsToFill, experiment: one(narrow, 1), source: "a kernel of one item"},
	}
	figures = append(figures, bandwidths(&d.Memory, "device.memory", 1, mostStream)...)
	figures = append(figures,
		figure{key: "device.unhidden_memory_share", value: &d.UnhiddenMemoryShare, experiment: one(blending, mostStream/2), source: "a few sums for each element of a large array"},
		figure{key: "device.allocation_seconds", value: &d.AllocationSeconds, experiment: one(allocating, 1<<16), source: "a new buffer of 64 KiB in each step"},
		figure{key: "device.clearing_bandwidth", value: &d.ClearingBandwidth, rate: true, experiment: one(allocating, 1<<24), source: "one of 16 MiB"})
	if n := m.Node.Devices; !m.OnCPU() {
		figures = append(figures, figure{key: "device.host_bandwidth", value: &d.HostBandwidth, rate: true, experiment: one(fetching, 1<<24), source: "a host task that reads 16 MiB"})
		c.sources["node.gpu_aware_mpi"] = "not measured: if messages pass through host memory, the links' figures include that"
	} else if n > 1 {
		figures = append(figures, bandwidths(&m.Node.Memory, "node.memory", n, min(mostStream, mostTogether/n))...)
	}
	h.Bandwidth, c.sources["host.bandwidth"] = copyBandwidth(), "measured: a copy of 64 MiB"
	if err := c.run(ctx, figures, false, passes); err != nil {
		return err
	}
	err := fit(ctx, m, figures, c.times)
	for i := range m.Node.Memory { // where the devices are the limit, any greater figure fits
		together := &m.Node.Memory[i].Bandwidth
		*together = min(*together, float64(m.Node.Devices)*d.Memory[i].Bandwidth)
	}
	return err
}

// bandwidths makes a list of them, and returns its figures.
func bandwidths(list *machine.Bandwidths, key string, ranks, most int) (figures []figure) {
	for bytes := leastStream; bytes <= most; bytes *= 2 {
		*list = append(*list, machine.Bandwidth{Bytes: float64(bytes * ranks), Bandwidth: 1e11})
	}
	for i := range *list {
		point := &(*list)[i]
		figures = append(figures, figure{
			key: key, value: &point.Bandwidth, rate: true, source: "adding one array to another",
			experiment: experiment{Kind: streaming, Ranks: ranks, Size: int(point.Bytes) / ranks},
		})
	}
	return figures
}

func copyBandwidth() float64 {
	const bytes = 64 << 20
	from, to, best := slices.Repeat([]byte{1}, bytes), make([]byte, bytes), math.Inf(1)
	for range 4 {
		start := time.Now()
		copy(to, from)
		best = min(best, time.Since(start).Seconds())
	}
	return 2 * bytes / best
}

const (
	pilotBytes = 1 << 15
	burstBytes = 1 << 12 // twice this is the largest burst that can be found
	// A long message takes about longSeconds, but has at most mostBytes.
	longSeconds = 4e-3
	mostBytes   = 1 << 22
)

// link fits one of a model's links, between its first two devices.
func (c *Calibration) link(ctx context.Context, m *machine.Model, l *machine.Link, key string) error {
	two := func(k kind, size, load int) experiment { return experiment{Kind: k, Ranks: 2, Size: size, Load: load} }
	apart, pilot, load := l == m.Network, two(exchanging, pilotBytes, 0), two(idle, 0, c.items())
	quiet := experiment{Kind: pondering, Ranks: 2, Size: burstBytes, Rounds: rounds}
	if err := c.run(ctx, nil, apart, 1, pilot, load, quiet); err != nil {
		return err
	}
	long := int(min(max(pilotBytes*longSeconds/c.times[pilot], pilotBytes), mostBytes)) &^ 63
	figures := []figure{
		{key: key + ".message_seconds", value: &l.MessageSeconds, experiment: two(bursting, fewBytes, 0), source: "many short messages at once"},
		{key: key + ".latency_seconds", value: &l.LatencySeconds, experiment: two(oneWay, fewBytes, 0), source: "a short message back and forth"},
		{key: key + ".bandwidth", value: &l.Bandwidth, rate: true, experiment: two(oneWay, long, 0), source: fmt.Sprintf("the same with %d bytes", long)},
	}
	// The pause is as long as the messages around it.
	quiet.Rounds = max(int(rounds*c.times[pilot]*burstBytes/pilotBytes/c.times[quiet]), 1)
	paused := quiet
	paused.Kind, l.BurstBytes = pausing, fewBytes
	figures = append(figures, figure{key: key + ".burst_bytes", value: &l.BurstBytes, rate: true, experiment: paused, less: quiet, source: "messages after a pause"})
	both := figure{experiment: two(exchanging, long, 0)}
	if m.OnCPU() {
		// The kernel outlasts the messages, so all that they add is the CPU's time.
		load.Load = int(1.5 * c.times[pilot] * float64(long) / pilotBytes / c.times[load] * float64(load.Load))
		load.Load, l.ByteSeconds = max(load.Load, c.items()), 1e-12
		figures = append(figures, figure{
			key: key + ".byte_seconds", value: &l.ByteSeconds, experiment: two(exchanging, long, load.Load), less: load, source: "what such messages add to a kernel beside them",
		})
	}
	if err := c.run(ctx, figures, apart, 2*passes, both.experiment); err != nil {
		return err
	}
	c.sources[key+".eager_bytes"], c.sources[key+".shared"] = "estimate", "measured: messages in both directions at once"
	start, best, least := *l, *l, math.Inf(1)
	for _, shared := range []bool{false, true} {
		*l, l.Shared = start, shared
		if err := fit(ctx, m, figures, c.times); err != nil {
			return err
		}
		excess, err := both.excess(ctx, m, c.times)
		if err != nil {
			return err
		}
		if math.Abs(excess) < least {
			best, least = *l, math.Abs(excess)
		}
	}
	*l = best
	l.BurstBytes = math.Floor(l.BurstBytes)
	return nil
}
