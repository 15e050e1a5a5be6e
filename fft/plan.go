package fft

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// Complex is the type of a spectrum's elements.
type Complex interface{ complex64 | complex128 }

// Float is the type of a real field's elements.
type Float interface{ float32 | float64 }

const (
	// Every rank makes tables as long as an axis, so that must fit into one rank's memory.
	longestAxis = 1 << 30
	// No product of a count of elements with a small factor overflows below this.
	mostElements = 1 << 52
)

// A Plan transforms buffers of one shape. Field and Spectrum are their types, such as
// buffer.Buffer2[float64] and buffer.Buffer2[complex128].
//
// It owns the tables and the workspace, and serves any number of buffers, one after another.
// Every rank must make it and call it alike. A mistake fails the queue.
type Plan[Field, Spectrum interface{ Bounds() grid.Box }] struct {
	q *celerity.Queue
	shape
	transformer transformer // nil if the plan was refused, or is freed
}

// A transformer is a [schedule] in either precision.
type transformer interface {
	submit(inverse bool, to, from buffer.Any)
	newSpectrum() buffer.Any
	free()
}

// New1 returns the plan for n complex numbers.
func New1[C Complex](q *celerity.Queue, n int) *Plan[buffer.Buffer1[C], buffer.Buffer1[C]] {
	q.Helper()
	return newPlan[buffer.Buffer1[C], buffer.Buffer1[C], C, C](q, n)
}

// New2 returns the plan for a complex field with two axes.
func New2[C Complex](q *celerity.Queue, rows, columns int) *Plan[buffer.Buffer2[C], buffer.Buffer2[C]] {
	q.Helper()
	return newPlan[buffer.Buffer2[C], buffer.Buffer2[C], C, C](q, rows, columns)
}

// New3 returns the plan for a complex field with three axes.
func New3[C Complex](q *celerity.Queue, planes, rows, columns int) *Plan[buffer.Buffer3[C], buffer.Buffer3[C]] {
	q.Helper()
	return newPlan[buffer.Buffer3[C], buffer.Buffer3[C], C, C](q, planes, rows, columns)
}

// NewReal1 returns the plan for n real numbers. Their spectrum has the n/2+1 modes from 0 up,
// since the others are the conjugates of those. F and C must have the same precision.
func NewReal1[F Float, C Complex](q *celerity.Queue, n int) *Plan[buffer.Buffer1[F], buffer.Buffer1[C]] {
	q.Helper()
	return newPlan[buffer.Buffer1[F], buffer.Buffer1[C], F, C](q, n)
}

// NewReal2 is [NewReal1] for two axes. The spectrum has rows × (columns/2+1) elements.
func NewReal2[F Float, C Complex](q *celerity.Queue, rows, columns int) *Plan[buffer.Buffer2[F], buffer.Buffer2[C]] {
	q.Helper()
	return newPlan[buffer.Buffer2[F], buffer.Buffer2[C], F, C](q, rows, columns)
}

// NewReal3 is [NewReal1] for three axes. The spectrum has planes × rows × (columns/2+1) elements.
func NewReal3[F Float, C Complex](q *celerity.Queue, planes, rows, columns int) *Plan[buffer.Buffer3[F], buffer.Buffer3[C]] {
	q.Helper()
	return newPlan[buffer.Buffer3[F], buffer.Buffer3[C], F, C](q, planes, rows, columns)
}

func newPlan[Field, Spectrum buffer.Any, Element Float | Complex, C Complex](q *celerity.Queue, lengths ...int) *Plan[Field, Spectrum] {
	q.Helper()
	var element Element
	var mode C
	p := &Plan[Field, Spectrum]{q: q, shape: newShape(lengths, any(element) != any(mode))}
	switch err := checkLengths(lengths); {
	case err != nil:
		q.Fail(err)
	case p.real && 2*unsafe.Sizeof(element) != unsafe.Sizeof(mode):
		q.Fail(fmt.Errorf("fft: a field of %T cannot have a spectrum of %T; float32 goes with complex64, and float64 with complex128", element, mode))
	default:
		p.transformer = newTransformer(q, p.shape, unsafe.Sizeof(mode) == unsafe.Sizeof(complex64(0)))
	}
	return p
}

// newTransformer is not generic, so that a user's package compiles neither schedules nor kernels.
func newTransformer(q *celerity.Queue, s shape, single bool) transformer {
	q.Helper()
	if single {
		return newSchedule(q, s, submitSingle)
	}
	return newSchedule(q, s, submitDouble)
}

func checkLengths(lengths []int) error {
	if slices.Min(lengths) < 1 || slices.Max(lengths) > longestAxis {
		return fmt.Errorf("fft: cannot transform the lengths %v; each must lie between 1 and %d", lengths, longestAxis)
	}
	count := 1.0
	for _, n := range lengths {
		count *= float64(n)
	}
	if count > mostElements {
		return fmt.Errorf("fft: cannot transform the lengths %v, which make more than %d elements", lengths, int64(mostElements))
	}
	return nil
}

// NewSpectrum makes a buffer with the shape of the plan's spectra, and no contents.
func (p *Plan[Field, Spectrum]) NewSpectrum() (spectrum Spectrum) {
	p.q.Helper()
	if p.usable() {
		spectrum = p.transformer.newSpectrum().(Spectrum)
	}
	return spectrum
}

// Forward sets spectrum to the transform of field, which it leaves as it is. Along an axis of
// n elements, mode k is the sum of field[j]·exp(−2πi·jk/n). [Mode] says where each k lies.
func (p *Plan[Field, Spectrum]) Forward(spectrum Spectrum, field Field) {
	p.q.Helper()
	if field, spectrum, ok := p.accept(field, spectrum); ok {
		p.transformer.submit(false, spectrum, field)
	}
}

// Inverse sets field to the one that has a spectrum, which it leaves as it is. It divides by
// the field's count of elements, and so undoes [Plan.Forward]. A real field gets the real part,
// if the spectrum is not that of any.
func (p *Plan[Field, Spectrum]) Inverse(field Field, spectrum Spectrum) {
	p.q.Helper()
	if field, spectrum, ok := p.accept(field, spectrum); ok {
		p.transformer.submit(true, field, spectrum)
	}
}

// Free releases the plan's tables and workspace once its transforms are done. The end of the run does so too.
func (p *Plan[Field, Spectrum]) Free() {
	p.q.Helper()
	if p.usable() {
		p.transformer.free()
		p.transformer = nil
	}
}

func (p *Plan[Field, Spectrum]) usable() bool {
	p.q.Helper()
	if p.transformer == nil && p.q.Context().Err() == nil {
		p.q.Fail(fmt.Errorf("fft: the plan for %s has been freed", p.box(p.field)))
	}
	return p.transformer != nil
}

// accept returns the buffers of a transform, and whether the plan can do it.
func (p *Plan[Field, Spectrum]) accept(f Field, s Spectrum) (field, spectrum buffer.Any, ok bool) {
	p.q.Helper()
	field, spectrum = any(f).(buffer.Any), any(s).(buffer.Any) // there are no other plans
	switch {
	case !p.usable():
	case field.Bounds() != p.box(p.field):
		p.q.Fail(fmt.Errorf("fft: the field has the bounds %s, and the plan is for %s", field.Bounds(), p.box(p.field)))
	case spectrum.Bounds() != p.box(p.spectrum):
		p.q.Fail(fmt.Errorf("fft: the spectrum has the bounds %s, and that of a field of %s has %s; make it with NewSpectrum", spectrum.Bounds(), p.box(p.field), p.box(p.spectrum)))
	case field == spectrum:
		p.q.Fail(fmt.Errorf("fft: the field of %s cannot be its own spectrum; make another buffer with NewSpectrum", field.Bounds()))
	default:
		ok = true
	}
	return field, spectrum, ok
}

// A shape has the lengths of a plan's buffers. Inside the package everything has three axes,
// and those that a buffer lacks come first, with the length 1.
type shape struct {
	field, spectrum [3]int
	first           int // the first axis that the buffers have
	real            bool
}

// lastAxis is the one along which elements follow each other in memory.
const lastAxis = 2

func newShape(lengths []int, isReal bool) shape {
	s := shape{field: [3]int{1, 1, 1}, first: 3 - len(lengths), real: isReal}
	copy(s.field[s.first:], lengths)
	s.spectrum = s.field
	if isReal {
		s.spectrum[lastAxis] = s.field[lastAxis]/2 + 1
	}
	return s
}

// box returns the bounds of a buffer with some lengths.
func (s *shape) box(lengths [3]int) grid.Box { return grid.Size(lengths[s.first:]...) }

func count(lengths [3]int) int { return lengths[0] * lengths[1] * lengths[2] }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
