package rangemapper

import (
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Table is an immutable list of integers for a mapper of your own, such as
// the row starts of a sparse matrix. Unlike a slice it is comparable and cannot
// change after a submit. Make it once, outside the time loop.
type Table struct{ frozen mapping.Frozen }

// NewTable copies values into a Table.
func NewTable[I ~int | ~int32 | ~int64](values []I) Table {
	list := make([]int, len(values))
	var hash uint64
	for i, v := range values {
		list[i], hash = int(v), digest.Mix(hash, uint64(v))
	}
	return Table{mapping.Frozen{List: &list, Hash: hash}}
}

// Len returns the number of values.
func (t Table) Len() int {
	if t.frozen.List == nil {
		return 0
	}
	return len(*t.frozen.List)
}

// At returns value i.
func (t Table) At(i int) int { return (*t.frozen.List)[i] }
