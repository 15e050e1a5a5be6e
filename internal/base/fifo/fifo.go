// Package fifo has a queue that stops allocating once it has been at its longest.
package fifo

import "iter"

// A Queue holds values in the order of their arrival. The zero Queue is empty.
type Queue[T any] struct {
	ring       []T // its length is 0 or a power of two
	head, tail uint
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return int(q.tail - q.head) }

// Push adds a value at the back.
func (q *Queue[T]) Push(v T) {
	if int(q.tail-q.head) == len(q.ring) {
		q.grow()
	}
	q.ring[q.tail&uint(len(q.ring)-1)] = v
	q.tail++
}

func (q *Queue[T]) grow() {
	n := len(q.ring)
	ring := make([]T, max(2*n, 8))
	for i := range n {
		ring[i] = q.Pop()
	}
	*q = Queue[T]{ring: ring, tail: uint(n)}
}

// Front returns the oldest value. There must be one.
func (q *Queue[T]) Front() T { return q.ring[q.head&uint(len(q.ring)-1)] }

// Pop removes and returns the oldest value. There must be one.
func (q *Queue[T]) Pop() (v T) {
	front := &q.ring[q.head&uint(len(q.ring)-1)]
	v, *front = *front, v
	q.head++
	return v
}

// All yields the values, oldest first. The queue must not change meanwhile.
func (q *Queue[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := q.head; i != q.tail && yield(q.ring[i&uint(len(q.ring)-1)]); i++ {
		}
	}
}
