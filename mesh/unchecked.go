package mesh

import "github.com/celerity-go/celerity/buffer"

// Generated code does not test the indices in this file, which `celerity gen` knows by its name. They
// come from tables that set-up has checked, by way of an access that is tested. As Go, and so in a
// checked run, they are tested like any others.

// valueAt reads a field at a position from a table.
func valueAt[T any](values *buffer.Read1[T], e Element, position int32) T {
	return values.At(e.base + int(position))
}

// addAt adds to a field at a position from a table.
func addAt[T buffer.Number](values *buffer.ReadWrite1[T], e Element, position int32, v T) {
	at := e.base + int(position)
	values.Set(at, values.At(at)+T(v)) // the conversion keeps Go from fusing a product into the sum
}

// sum returns the product for the entries [lo, hi).
func (x *Product[T]) sum(e Element, lo, hi int32) (sum T) {
	for at, end := e.base+int(lo), e.base+int(hi); at < end; at++ {
		sum += T(x.weights.At(at) * valueAt(&x.values, e, x.table.At(at)))
	}
	return sum
}

// collect adds the slots [lo, hi) to a target.
func collect[T buffer.Number](values *buffer.ReadWrite1[T], base int, target, lo, hi int32) {
	sum := values.At(base + int(target))
	for slot, end := base+int(lo), base+int(hi); slot < end; slot++ {
		sum += values.At(slot)
	}
	values.Set(base+int(target), sum)
}
