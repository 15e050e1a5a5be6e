// Package access is the untyped side of an accessor: what a task declares at
// submit, and the view of memory that it is given when it runs.
package access

import (
	"reflect"

	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A Mode says what a task does with a region.
type Mode uint8

const (
	Read      Mode = iota + 1
	Write          // sets some elements; the others keep their values
	Overwrite      // sets every element; the old values are discarded
	ReadWrite
	Reduce     // replaces the region by the combination of what the items add
	Accumulate // the same, with the old value as one more contribution
)

// Writes reports whether the mode changes the buffer's own storage.
func (m Mode) Writes() bool { return m == Write || m == Overwrite || m == ReadWrite }

// Consumes reports whether the old contents must be where the task runs.
func (m Mode) Consumes() bool { return m == Read || m == Write || m == ReadWrite }

// Reduces reports whether the task works on a partial result of its own.
func (m Mode) Reduces() bool { return m == Reduce || m == Accumulate }

func (m Mode) String() string {
	return [...]string{"unset", "read", "write", "overwrite", "read-write", "reduce", "accumulate"}[m]
}

// An Accessor is the only field of every public accessor type. The program
// fills in Buffer, Mapper and Mode. The runtime sets the rest in a private copy of the task.
type Accessor struct {
	View   View
	Buffer *storage.Buffer
	Mapper mapping.Mapper
	Mode   Mode
	// Quick is set if the states of an array sum are plain numbers, and not
	// reduce.Windows. Shared is set if other threads add to those windows meanwhile.
	Quick, Shared bool

	// Examined is set where the view's bounds alone do not settle an access.
	// Only then does the rest matter.
	Examined bool
	Field    int32   // the accessor's number in a kernel
	Item     *[3]int // the index of the kernel's current item; nil in other tasks
	Rule     *Rule   // nil if the whole of the view's region is allowed
	// Owner is the accessor through which the item writes the buffer, if this one
	// reads a snapshot of it and must still see what the item itself has written.
	Owner *Accessor
	// Watch, in a checked run, sees each valid access and its offset in the view.
	Watch func(index [3]int, offset int, write bool)
	// Exposed is set once the task has asked for the memory itself, where no Watch sees it.
	Exposed bool
}

// OperatorOf returns the operator of a public reduction type, or nil for any
// other type. Package buffer provides it, which keeps the method unexported.
var OperatorOf = func(reflect.Type) *reduce.Operator { return nil }
