package storage

import "github.com/celerity-go/celerity/internal/model/mapping"

// Library is what the packages for meshes and particles note about a buffer.
type Library struct {
	// Prepare is set on a buffer that shows data which is kept elsewhere, in another order. It is
	// called before the submit of each fence, host task or library task that uses the buffer.
	Prepare func(writes bool)
	// Misuse is set on a buffer whose indices mean nothing to the user. It says what a kernel
	// that touches an index outside has done wrong. Any goroutine may call it.
	Misuse func(index [3]int) string
	// AfterFree is set on a buffer that a library frees unasked. It says what a task that uses it
	// later has done wrong.
	AfterFree error
	// Guard is set on a buffer whose readers run in slabs that a library cuts. Once any have been cut
	// anew, it is called before each new kind of task reads the buffer, and may make them even again.
	// It must if the task rounds by its split.
	Guard func(rounds bool)
	// Successor is set on a buffer that has been freed only because its slabs were cut anew. It returns
	// what an accessor of it now stands for, or nil.
	Successor func() (*Buffer, mapping.Mapper)
	// Vacant is how many of its elements will never take memory, as those between the slabs of a mesh.
	Vacant int
	// ReadOnce is set on a table that is made only for mesh.Partition, which frees it as soon as it has read it.
	ReadOnce bool

	// Previewed is set if the host gave the buffer its values. A dry run computes nothing, so
	// there Preview keeps them, and a mesh can still be partitioned.
	Previewed bool
	Preview   []Rows
}

// Rows are the elements of a buffer from an index of its first axis on.
type Rows struct {
	First int
	Data  []byte
}
