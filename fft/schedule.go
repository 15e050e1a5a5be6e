package fft

import (
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// Large slabs go through their transposition in pieces. One piece then travels while the next
// is transformed, and the workspace and the messages take the memory of a few pieces.
const mostPieces = 16

// A piece has at least this many elements on each device, so that its launches and its messages
// stay worth their overhead. Tests lower it.
var leastPiece = 1 << 18

// A schedule has all the submits of a plan's transforms, with everything but the user's buffers.
type schedule[F Float, C Complex] struct {
	q *celerity.Queue
	shape
	launch  func(*celerity.Queue, grid.Box, pass[F, C], []celerity.TaskOption)
	layouts [3]layout

	forward, inverse []step[F, C]
	// These are the options of celerity.Prefer.
	forField, forSpectrum []celerity.TaskOption

	idle      pass[F, C] // has empty buffers in all its ports
	tables    map[*table[C]]buffer.Buffer1[C]
	workspace map[bench]owned
	owned     []owned
}

// A bench names a buffer of the workspace. Passes go back and forth between the numbers 0 and 1,
// or 2 and 3 in every other piece. Such a buffer takes memory only where it is used.
type bench struct {
	lengths [3]int
	number  int
}

// A step is one submit.
type step[F Float, C Complex] struct {
	kernel   pass[F, C]
	tiles    grid.Box
	options  []celerity.TaskOption
	from, to end
}

// An end is the buffer that a step reads or writes.
type end struct {
	buffer buffer.Any // or nil for the source of the transform, or for its target
	source bool
	origin [3]int
	mapper rangemapper.Mapper
}

func newSchedule[F Float, C Complex](q *celerity.Queue, of shape, launch func(*celerity.Queue, grid.Box, pass[F, C], []celerity.TaskOption)) *schedule[F, C] {
	q.Helper()
	s := &schedule[F, C]{
		q: q, shape: of, launch: launch, layouts: layoutsOf(of, q.AllDevices()),
		tables: map[*table[C]]buffer.Buffer1[C]{}, workspace: map[bench]owned{},
	}
	for _, b := range s.keep(emptyBuffers[F, C](q)...) {
		s.idle.In.open(b, rangemapper.All())
	}
	for _, b := range s.keep(emptyBuffers[F, C](q)...) {
		s.idle.Out.open(b, rangemapper.All())
	}

	// The last axis comes first, where the field lies in rows, and a real one loses half its modes.
	var forward, inverse []leg[C]
	for axis := lastAxis; axis >= s.first; axis-- {
		there, back := legsOf[C](axis, s.field[axis], s.real && axis == lastAxis)
		forward, inverse = append(forward, there...), append(back, inverse...)
	}
	inverse[0].from.Swap ^= 1
	inverse[len(inverse)-1].to.Swap ^= 1
	s.forward, s.inverse = s.stepsOf(forward, false), s.stepsOf(inverse, true)
	s.tables = nil // the buffers have their own copies

	everyItem := [3]int{1, 1, 1}
	s.forSpectrum = s.layouts[s.first].options(s.first, everyItem)
	if s.inPencils() { // the runtime finds slabs by itself
		s.forField = s.layouts[lastAxis].options(s.first, everyItem)
	}
	return s
}

func (s *schedule[F, C]) inPencils() bool { return s.first == 0 && s.layouts[2] != s.layouts[1] }

func (s *schedule[F, C]) keep(buffers ...owned) []owned {
	s.owned = append(s.owned, buffers...)
	return buffers
}

// A stretch is some passes that each piece of the data goes through before the next piece does.
type stretch[C Complex] struct {
	legs     []leg[C]
	lengths  [3]int // of what it reads
	from, to end
	// The pieces are cut on an axis that none of the passes transforms, and no layout cuts.
	axis, pieces int
	scale        float64
	// borrows is set if its target can serve as workspace on the way.
	borrows bool
}

func (s *schedule[F, C]) stepsOf(legs []leg[C], inverse bool) []step[F, C] {
	s.q.Helper()
	whole := stretch[C]{legs: legs, lengths: s.field, from: end{source: true}, pieces: 1, scale: 1, borrows: !(s.real && inverse)}
	if inverse {
		whole.lengths, whole.scale = s.spectrum, 1/float64(count(s.field))
	}
	slabs := s.layouts[lastAxis].parts[0]
	pieces := min(count(s.spectrum)/slabs/leastPiece, mostPieces)
	if slabs == 1 || s.inPencils() || pieces < 2 {
		return s.cross(whole)
	}

	// Only the data between the last axis and the others is kept whole.
	between := end{buffer: s.benchFor(bench{s.spectrum, -1})}
	turn := slices.IndexFunc(legs, func(l leg[C]) bool { return (l.axis == lastAxis) == inverse })
	first := stretch[C]{legs: legs[:turn], lengths: whole.lengths, from: whole.from, to: between, axis: 1, pieces: pieces, scale: 1}
	second := stretch[C]{legs: legs[turn:], lengths: s.spectrum, from: between, axis: lastAxis, pieces: pieces, scale: whole.scale}
	if inverse {
		first.axis, second.axis = second.axis, first.axis
	}
	return append(s.cross(first), s.cross(second)...)
}

// cross returns the steps of a stretch.
func (s *schedule[F, C]) cross(st stretch[C]) (steps []step[F, C]) {
	s.q.Helper()
	length := st.lengths[st.axis]
	width := min(ceilDiv(length, st.pieces*lanes)*lanes, length)
	if len(st.legs) == 1 { // which needs no workspace
		width = length
	}
	for piece := range ceilDiv(length, width) {
		var origin [3]int
		lengths := st.lengths
		origin[st.axis], lengths[st.axis] = piece*width, width
		ends := s.endsOf(&st, lengths, origin, piece%2*2)
		lengths[st.axis] = min(width, length-piece*width)
		for i, l := range st.legs {
			steps = append(steps, s.stepOf(l, origin, lengths, ends[i], ends[i+1]))
			lengths[l.axis] = l.length
		}
		steps[len(steps)-1].kernel.Scale = F(st.scale)
	}
	return steps
}

// endsOf returns where a piece lies before each pass of a stretch, and after the last.
func (s *schedule[F, C]) endsOf(st *stretch[C], lengths, origin [3]int, number int) []end {
	s.q.Helper()
	shapes := [][3]int{lengths}
	for _, l := range st.legs {
		lengths[l.axis] = l.length
		shapes = append(shapes, lengths)
	}
	last := len(st.legs)
	ends := make([]end, last+1)
	ends[0], ends[last] = st.from, st.to
	for i := last - 1; i > 0; i-- {
		// In another layout than its last, the target would take more memory.
		home := s.layouts[st.legs[last-1].axis]
		atHome := s.layouts[st.legs[i-1].axis] == home && s.layouts[st.legs[i].axis] == home
		if st.borrows && atHome && shapes[i] == shapes[last] && ends[i+1] != st.to {
			ends[i] = st.to
			continue
		}
		ends[i] = end{buffer: s.benchFor(bench{shapes[i], number}), origin: origin}
		if ends[i].buffer == ends[i+1].buffer {
			ends[i].buffer = s.benchFor(bench{shapes[i], number + 1})
		}
	}
	return ends
}

func (s *schedule[F, C]) benchFor(b bench) buffer.Any {
	s.q.Helper()
	if s.workspace[b] == nil {
		s.workspace[b] = s.newBuffer(b.lengths, "the FFT's workspace")
		s.keep(s.workspace[b])
	}
	return s.workspace[b]
}

func (s *schedule[F, C]) newBuffer(lengths [3]int, name string) owned {
	s.q.Helper()
	switch s.first {
	case 0:
		return buffer.New3[C](s.q, lengths[0], lengths[1], lengths[2]).Named(name)
	case 1:
		return buffer.New2[C](s.q, lengths[1], lengths[2]).Named(name)
	}
	return buffer.New1[C](s.q, lengths[2]).Named(name)
}

// stepOf returns the step that takes a box of lines through a pass.
func (s *schedule[F, C]) stepOf(l leg[C], origin, lengths [3]int, from, to end) step[F, C] {
	s.q.Helper()
	if _, made := s.tables[l.table]; !made {
		s.tables[l.table] = buffer.From1(s.q, l.table.entries).Named("the FFT's table")
		s.keep(s.tables[l.table])
	}
	st := step[F, C]{kernel: s.idle, tiles: grid.Size(1, 1, 1), from: from, to: to}
	st.kernel.Table, st.kernel.Scale = s.tables[l.table].Read(rangemapper.All()), 1
	st.from.mapper, st.to.mapper = s.mapperOf(l.axis, from.origin), s.mapperOf(l.axis, to.origin)
	for a := range origin {
		st.tiles = st.tiles.With(a, origin[a], origin[a]+lengths[a])
	}

	g := &st.kernel.geometry
	*g = geometry{Points: l.points, From: l.from, To: l.to, Factors: l.factors}
	g.Axis[l.axis], g.From.Origin, g.To.Origin = 1, from.origin, to.origin
	backend := s.q.Backend()
	st.tiles, st.options = deal(g, l, st.tiles, &s.layouts[l.axis], backend != "cpu" && backend != "go")
	g.setStages()
	return st
}

// mapperOf returns the mapper to whole lines along an axis, in a buffer that starts at an origin.
func (s *schedule[F, C]) mapperOf(axis int, origin [3]int) rangemapper.Mapper {
	var axes [3]rangemapper.Axis
	for a := range axes {
		axes[a] = rangemapper.Along(a).Halo(origin[a], -origin[a])
	}
	axes[axis] = rangemapper.Whole()
	return rangemapper.Axes(axes[s.first:]...)
}

func (s *schedule[F, C]) submit(inverse bool, to, from buffer.Any) {
	s.q.Helper()
	steps, field, spectrum := s.forward, from, to
	if inverse {
		steps, field, spectrum = s.inverse, to, from
	}
	celerity.Prefer(s.q, field, s.forField...)
	celerity.Prefer(s.q, spectrum, s.forSpectrum...)
	for i := range steps {
		st := &steps[i]
		k := st.kernel
		k.In.open(st.from.among(to, from), st.from.mapper)
		k.Out.open(st.to.among(to, from), st.to.mapper)
		s.launch(s.q, st.tiles, k, st.options)
	}
}

// among returns the buffer of an end, in a transform with a target and a source.
func (e *end) among(to, from buffer.Any) buffer.Any {
	switch {
	case e.buffer != nil:
		return e.buffer
	case e.source:
		return from
	}
	return to
}

func (s *schedule[F, C]) newSpectrum() buffer.Any {
	s.q.Helper()
	b := s.newBuffer(s.spectrum, "spectrum")
	celerity.Prefer(s.q, b, s.forSpectrum...)
	return b
}

func (s *schedule[F, C]) free() {
	s.q.Helper()
	for _, b := range s.owned {
		b.Free()
	}
}
