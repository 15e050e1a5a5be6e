package calibrate

import (
	"math/rand/v2"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// An experiment is a small time loop. It runs for real, and under the simulator.
type experiment struct {
	Kind  kind
	Ranks int
	// Size is in bytes for each rank, or in items for the kinds that compute.
	Size int
	// Load, unless 0, is the items of a kernel that runs beside the loop.
	Load int
	// Rounds is the length of a pause, for the kinds that have one.
	Rounds int
}

type kind string

const (
	streaming  kind = "streaming"
	narrow     kind = "narrow"
	wide       kind = "wide"
	dividing   kind = "dividing"
	mixing     kind = "mixing"
	blending   kind = "blending"
	scattering kind = "scattering"
	allocating kind = "allocating"
	fetching   kind = "fetching"
	// These two only schedule.
	submitting kind = "submitting"
	planning   kind = "planning"
	// These send messages between two ranks.
	exchanging kind = "exchanging"
	bursting   kind = "bursting"
	oneWay     kind = "one way"
	pausing    kind = "pausing"
	// These are what is left of them without the messages: the Load, and the pause.
	pondering kind = "pondering"
	idle      kind = "idle"
)

const (
	rounds        = 256 // of the loops in the kernels
	burstMessages = 4
	plannedRanks  = 4
)

func (e experiment) onlySchedules() bool { return e.Kind == submitting || e.Kind == planning }

// options keep the runtime from turning the loop into something else.
func (e experiment) options() []celerity.Option {
	return []celerity.Option{
		celerity.WithDevices(1), celerity.WithOverlap(false), celerity.WithCollectives("off"), celerity.WithSchedule("overlap"),
		celerity.WithLookahead("auto"), celerity.WithReplay(e.Kind != planning), celerity.WithCheck(false), celerity.WithRequireGenerated(true),
		celerity.WithBalance(false), celerity.WithTiling(false),
	}
}

var own = rangemapper.OneToOne()

// prepare makes the buffers, and returns what submits one step.
func (e experiment) prepare(q *celerity.Queue) (step func()) {
	step = e.loop(q)
	if e.Load == 0 {
		return step
	}
	loop, load := step, computing[float32](q, e.Load*q.Ranks())
	return func() {
		loop()
		load()
	}
}

func (e experiment) loop(q *celerity.Queue) (step func()) {
	switch all := e.Size * q.Ranks(); e.Kind {
	case streaming, submitting:
		a, b := buffer.Zeros1[float32](q, all/8), buffer.Zeros1[float32](q, all/8)
		return func() {
			celerity.For1(q, a.Bounds(), stream{a.Read(own), b.ReadWrite(own)})
			a, b = b, a
		}
	case narrow:
		return computing[float32](q, all)
	case wide:
		return computing[float64](q, all)
	case dividing:
		values := buffer.Zeros1[float32](q, all)
		return func() { celerity.For1(q, values.Bounds(), divide{values.ReadWrite(own), rounds}) }
	case mixing:
		values := buffer.Zeros1[float32](q, all)
		return func() { celerity.For1(q, values.Bounds(), mix{values.ReadWrite(own), rounds, 0.5, 1}) }
	case blending:
		values := buffer.Zeros1[float32](q, all/4)
		return func() {
			celerity.For1(q, values.Bounds(), arithmetic[float32]{values.ReadWrite(own), churn[float32]{0, 0.5, 1}})
		}
	case scattering:
		return lookingUp(q, all)
	case allocating:
		from := buffer.Zeros1[float32](q, all/4)
		return func() {
			to := buffer.Zeros1[float32](q, all/4)
			celerity.For1(q, to.Bounds(), stream{from.Read(own), to.ReadWrite(own)})
			to.Free()
		}
	case fetching:
		a, b := buffer.Zeros1[float32](q, all/4), buffer.Zeros1[float32](q, all/4)
		return func() {
			celerity.For1(q, a.Bounds(), stream{a.Read(own), b.ReadWrite(own)})
			celerity.HostOnce(q, look{b.Read(rangemapper.All())})
		}
	case exchanging, planning:
		return exchange(q, e.Size, 1)
	case bursting:
		return exchange(q, e.Size, burstMessages)
	case pausing:
		return pause(q, e.Size, e.Rounds, 1, nextRow)
	case pondering:
		return pause(q, e.Size, e.Rounds, 0, own)
	case oneWay:
		return send(q, e.Size)
	}
	return func() {}
}

// look is a host task that has data brought to the host.
type look struct{ At buffer.Read1[float32] }

func (*look) Run(*celerity.Host) error { return nil }

func computing[T float32 | float64](q *celerity.Queue, items int) func() {
	values := buffer.Zeros1[T](q, items)
	return func() {
		celerity.For1(q, values.Bounds(), arithmetic[T]{values.ReadWrite(own), churn[T]{rounds, 0.5, 1}})
	}
}

func lookingUp(q *celerity.Queue, items int) func() {
	const each = 16
	random, list := rand.New(rand.NewPCG(1, 1)), make([]place, each*items)
	for i := range list {
		list[i] = place{random.Int32N(tableSide), random.Int32N(tableSide)}
	}
	table := buffer.From2(q, make([]float32, tableSide*tableSide), tableSide, tableSide)
	places, values := buffer.From2(q, list, each, items), buffer.Zeros1[float32](q, items)
	return func() {
		celerity.For1(q, values.Bounds(), lookUp{table.Read(rangemapper.All()), places.Read(rangemapper.All()), values.ReadWrite(own)})
	}
}

var nextRow = rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0).Halo(0, 1), rangemapper.Along(1)), 0)

// exchange has each rank get so many messages from the next, for what it sends in the following step.
func exchange(q *celerity.Queue, bytes, messages int) func() {
	pairs := make([][2]buffer.Buffer2[float32], messages)
	for i := range pairs {
		pairs[i] = [2]buffer.Buffer2[float32]{buffer.Zeros2[float32](q, q.Ranks(), bytes/4), buffer.Zeros2[float32](q, q.Ranks(), bytes/4)}
	}
	return func() {
		for i, p := range pairs {
			celerity.For2(q, p[0].Bounds(), shift{p[0].Read(nextRow), p[1].Overwrite(own)}, celerity.Split1D())
			pairs[i] = [2]buffer.Buffer2[float32]{p[1], p[0]}
		}
	}
}

// pause is an exchange that leaves the link idle while the ranks compute.
func pause(q *celerity.Queue, bytes, rounds, by int, read rangemapper.Mapper) func() {
	a, b := buffer.Zeros2[float32](q, q.Ranks(), bytes/4), buffer.Zeros2[float32](q, q.Ranks(), bytes/4)
	return func() {
		celerity.For2(q, a.Bounds(), ponder{a.Read(read), b.Overwrite(own), by, churn[float32]{rounds, 0.5, 1}}, celerity.Split1D())
		a, b = b, a
	}
}

// send has one message under way at a time: from rank 1 to rank 0 and, after it, back.
func send(q *celerity.Queue, bytes int) func() {
	rows := grid.Size(2, bytes/4)
	a, b := buffer.Zeros2[float32](q, 2, bytes/4), buffer.Zeros2[float32](q, 2, bytes/4)
	row := 0
	return func() {
		from := rangemapper.Axes(rangemapper.Between(row, row+1), rangemapper.Along(1))
		celerity.For2(q, rows, spread{a.Read(from), b.Overwrite(own), row}, celerity.Split1D())
		a, b, row = b, a, 1-row
	}
}
