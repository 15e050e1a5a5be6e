package mapping

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/digest"
)

// An Affine is a Spec in a form that is quick to compare.
//
// Its offsets are plain values, and only the rest is interned. A program has few forms, but may
// move an offset in every step, and to intern each of those took longer than to plan its task.
type Affine struct {
	hash    uint64 // of the Spec, the same in every process
	form    *Spec  // with every Lo and Hi at 0
	offsets [3]struct{ lo, hi int }
}

var forms sync.Map // a hash to the *Spec that has it

// New returns the mapper that a Spec defines.
func New(s Spec) Affine {
	var m Affine
	m.hash = digest.Mix(digest.String(s.Invalid), uint64(s.Dims)<<3|bit(s.Same)<<2|bit(s.Star)<<1|bit(s.Transient))
	for d := range s.Axes {
		a := &s.Axes[d]
		m.offsets[d].lo, m.offsets[d].hi, a.Lo, a.Hi = a.Lo, a.Hi, 0, 0
		m.hash = digest.Ints(digest.Mix(m.hash, uint64(a.From)<<9|uint64(a.Source)<<1|bit(a.Periodic)), a.Mul, a.Div)
	}
	form, known := forms.Load(m.hash)
	if !known {
		form, _ = forms.LoadOrStore(m.hash, new(s))
	}
	m.form = form.(*Spec)
	for _, by := range m.offsets {
		m.hash = digest.Ints(m.hash, by.lo, by.hi)
	}
	return m
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// The mappers without parameters.
var (
	All = New(Spec{})
	// Auto stands for a mapper that a submit derives from its kernel.
	Auto     = New(Spec{Invalid: "rangemapper.Auto cannot be combined with other mappers; alone, it is periodic where the kernel reads with Wrapped"})
	OneToOne = New(Spec{Axes: [3]Axis{Identity(0), Identity(1), Identity(2)}, Same: true})
)

// Spec returns the mapper's definition.
func (m Affine) Spec() Spec {
	s := *m.form
	for d, by := range m.offsets {
		s.Axes[d].Lo, s.Axes[d].Hi = by.lo, by.hi
	}
	return s
}

// Transient returns that field of the mapper's Spec.
func (m Affine) Transient() bool { return m.form.Transient }

// recent holds the mappers that Make has returned lately. Each has a few places to choose
// from, so that those of one loop do not push each other out.
var recent [256][8]atomic.Pointer[made]

type made struct {
	hash   uint64
	mapper Mapper
}

// Make is New for a loop that makes its mappers in every step. To put an Affine into an
// interface allocates, so it returns the same one again if it can.
func Make(s Spec) Mapper {
	m := New(s)
	places := &recent[m.hash>>32%uint64(len(recent))]
	for i := range places {
		old := places[i].Load()
		if old == nil {
			break
		}
		if old.hash == m.hash {
			return old.mapper
		}
	}
	fresh := &made{m.hash, m}
	for i := range places {
		if places[i].Load() == nil {
			places[i].Store(fresh)
			return fresh.mapper
		}
	}
	places[evictions.Add(1)%uint32(len(places))].Store(fresh)
	return fresh.mapper
}

var evictions atomic.Uint32

// Equal is a == b, and quicker where one is a copy of the other. One of them must be comparable.
func Equal(a, b Mapper) bool {
	return *(*[2]uintptr)(unsafe.Pointer(&a)) == *(*[2]uintptr)(unsafe.Pointer(&b)) || a == b
}
