package buffer

import (
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// A Number is an integer or a float.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// A Target is a scalar that is about to be reduced into. Assign it to a field
// of type [Sum], [Min], [Max], [ArgMin], [ArgMax], [And], [Or] or [Reduction].
type Target[T any] = struct {
	_ [0]T
	a access.Accessor
}

// A Sum adds up numbers. A float sum is the exact sum, rounded once, so it has
// the same bits on any split and backend, and so has each part of a complex sum.
// Integer sums wrap around.
type Sum[T Number | ~complex64 | ~complex128] Target[T]

// Add adds v to the sum.
func (x *Sum[T]) Add(v T) {
	if !isFloat[T]() {
		*state[T](&x.a) += v
		return
	}
	switch p := unsafe.Pointer(&v); {
	case unsafe.Sizeof(v) == 4:
		state[reduce.Accumulator](&x.a).Add(float64(*(*float32)(p)))
	case unsafe.Sizeof(v) == 16:
		state[reduce.ComplexAccumulator](&x.a).Add(*(*complex128)(p))
	case reflect.TypeFor[T]().Kind() == reflect.Complex64:
		state[reduce.ComplexAccumulator](&x.a).Add(complex128(*(*complex64)(p)))
	default:
		state[reduce.Accumulator](&x.a).Add(*(*float64)(p))
	}
}

// A Min finds the least number. As with Go's min, −0 is less than +0, and any
// NaN makes the result NaN. With no numbers it is +Inf, or the largest integer.
type Min[T Number] Target[T]

// Add offers v.
func (x *Min[T]) Add(v T) { *state[T](&x.a) = min(*state[T](&x.a), v) }

// A Max finds the greatest number; see [Min].
type Max[T Number] Target[T]

// Add offers v.
func (x *Max[T]) Add(v T) { *state[T](&x.a) = max(*state[T](&x.a), v) }

// Indexed is the result of [ArgMin] and [ArgMax]. Index is −1 if nothing was offered.
type Indexed[T Number] struct {
	Value T
	Index int
}

// An ArgMin finds the least number and its index. A NaN beats every number.
// Among equal numbers, and among NaNs, the lowest index wins.
type ArgMin[T Number] Target[Indexed[T]]

// Add offers v, found at an index that is not negative.
func (x *ArgMin[T]) Add(index int, v T) {
	best := state[Indexed[T]](&x.a)
	*best = argMin(*best, Indexed[T]{v, index})
}

// An ArgMax finds the greatest number and its index; see [ArgMin].
type ArgMax[T Number] Target[Indexed[T]]

// Add offers v, found at an index that is not negative.
func (x *ArgMax[T]) Add(index int, v T) {
	best := state[Indexed[T]](&x.a)
	*best = argMax(*best, Indexed[T]{v, index})
}

// An And finds out whether all values are true.
type And Target[bool]

// Add offers v.
func (x *And) Add(v bool) { *state[bool](&x.a) = *state[bool](&x.a) && v }

// An Or finds out whether any value is true.
type Or Target[bool]

// Add offers v.
func (x *Or) Add(v bool) { *state[bool](&x.a) = *state[bool](&x.a) || v }

// An Operator defines a reduction of your own. It is an empty struct whose
// methods are in the kernel subset. Combine must be associative and
// commutative. If it rounds, the result repeats only for one split and one set
// of settings.
type Operator[T any] interface {
	Identity() T
	Combine(a, b T) T
}

// A Reduction combines values with an operator of your own.
type Reduction[T any, Op Operator[T]] Target[T]

// Add combines v into the result.
func (x *Reduction[T, Op]) Add(v T) {
	var op Op
	*state[T](&x.a) = op.Combine(*state[T](&x.a), v)
}

func state[S any](a *access.Accessor) *S { return (*S)(a.At1(0, 0, true)) }

// isFloat reports whether T is made of floats.
func isFloat[T reduce.Addable]() bool { return T(1)/2 != 0 }

func argMin[T Number](a, b Indexed[T]) Indexed[T] {
	return better(a, b, a.Value < b.Value, b.Value < a.Value)
}

func argMax[T Number](a, b Indexed[T]) Indexed[T] {
	return better(a, b, a.Value > b.Value, b.Value > a.Value)
}

func better[T Number](a, b Indexed[T], aWins, bWins bool) Indexed[T] {
	aNaN, bNaN := math.IsNaN(float64(a.Value)), math.IsNaN(float64(b.Value))
	switch {
	case b.Index < 0:
		return a
	case a.Index < 0 || bWins || bNaN && !aNaN:
		return b
	case aWins || aNaN && !bNaN || a.Index <= b.Index:
		return a
	}
	return b
}

// limits returns the least and the greatest value of T.
func limits[T Number]() (least, greatest T) {
	if isFloat[T]() {
		return T(math.Inf(-1)), T(math.Inf(1))
	}
	for greatest*2+1 > greatest {
		greatest = greatest*2 + 1
	}
	return greatest + 1, greatest
}

// canonicalNaN makes the bits of a NaN independent of which one came first.
func canonicalNaN[T Number](v T) T {
	if math.IsNaN(float64(v)) {
		return T(math.NaN())
	}
	return v
}

func init() {
	type reduction interface{ operator() *reduce.Operator }
	access.OperatorOf = func(t reflect.Type) *reduce.Operator {
		if r, ok := reflect.New(t).Interface().(reduction); ok {
			return r.operator()
		}
		return nil
	}
}

func plainSum[T reduce.Addable]() *reduce.Operator {
	return reduce.Once[T](reduce.Sum[T])
}

func arraySum[T Number]() *reduce.Operator {
	switch {
	case !isFloat[T]():
		return plainSum[T]()
	case sizeOf[T]() == 4:
		return reduce.Once[Sum1[T]](reduce.WindowSum[float32])
	}
	return reduce.Once[Sum1[T]](reduce.WindowSum[float64])
}

// windowLocks guard the windows that several threads add to. A window's page of
// memory chooses its lock.
var windowLocks [256]struct {
	sync.Mutex
	_ [56]byte // keeps locks in different cache lines
}

func addToWindow(a *access.Accessor, window unsafe.Pointer, v float64) {
	if a.Shared {
		lock := &windowLocks[uintptr(window)>>12%uintptr(len(windowLocks))]
		lock.Lock()
		defer lock.Unlock()
	}
	(*reduce.Window)(window).Add(v)
}

func (*Sum[T]) operator() *reduce.Operator {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Float32:
		return reduce.Once[Sum[T]](reduce.ExactSum[float32])
	case reflect.Float64:
		return reduce.Once[Sum[T]](reduce.ExactSum[float64])
	case reflect.Complex64:
		return reduce.Once[Sum[T]](reduce.ExactComplexSum[float32])
	case reflect.Complex128:
		return reduce.Once[Sum[T]](reduce.ExactComplexSum[float64])
	}
	return plainSum[T]()
}

func (*Min[T]) operator() *reduce.Operator {
	return reduce.Once[Min[T]](func() *reduce.Operator {
		_, greatest := limits[T]()
		return reduce.Plain("min", greatest, true, func(a, b T) T { return canonicalNaN(min(a, b)) })
	})
}

func (*Max[T]) operator() *reduce.Operator {
	return reduce.Once[Max[T]](func() *reduce.Operator {
		least, _ := limits[T]()
		return reduce.Plain("max", least, true, func(a, b T) T { return canonicalNaN(max(a, b)) })
	})
}

func (*ArgMin[T]) operator() *reduce.Operator {
	return reduce.Once[ArgMin[T]](func() *reduce.Operator { return reduce.Plain("argmin", Indexed[T]{Index: -1}, true, argMin[T]) })
}

func (*ArgMax[T]) operator() *reduce.Operator {
	return reduce.Once[ArgMax[T]](func() *reduce.Operator { return reduce.Plain("argmax", Indexed[T]{Index: -1}, true, argMax[T]) })
}

func (*And) operator() *reduce.Operator {
	return reduce.Once[And](func() *reduce.Operator {
		return reduce.Plain("and", true, true, func(a, b bool) bool { return a && b })
	})
}

func (*Or) operator() *reduce.Operator {
	return reduce.Once[Or](func() *reduce.Operator {
		return reduce.Plain("or", false, true, func(a, b bool) bool { return a || b })
	})
}

func (*Reduction[T, Op]) operator() *reduce.Operator {
	return reduce.Once[Reduction[T, Op]](func() *reduce.Operator {
		var op Op
		return reduce.Plain(reflect.TypeFor[Op]().Name(), op.Identity(), false, op.Combine)
	})
}
