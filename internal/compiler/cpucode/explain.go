package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A Note tells a user something about the C of a kernel.
type Note struct {
	Access string // such as "U at wave.go:31"; empty if the note is about the whole kernel
	Text   string
}

func (e *emitter) note(access, format string, args ...any) {
	if n := (Note{access, fmt.Sprintf(format, args...)}); !slices.Contains(e.notes, n) {
		e.notes = append(e.notes, n)
	}
}

// explain notes how a body has been written, and what slows it.
func (e *emitter) explain(body ir.Block) {
	e.note("", "On a CPU %s.", e.describeWay())
	body.Walk(func(s ir.Stmt) {
		switch s := s.(type) {
		case *ir.Touch:
			e.explainAccess(s)
		case *ir.Loop:
			if e.splits[s] {
				e.note("", "Neighbouring items leave a loop at different times, so each vector waits for its slowest item.")
			}
		case *ir.Value:
			e.explainValue(s)
		}
	})
}

func (e *emitter) describeWay() string {
	way := "neighbouring items run together, as the lanes of a vector"
	switch {
	case e.rowAxis == noAxis:
		way = "groups run one after another, with neighbouring columns as the lanes of a vector"
	case e.way == inBlocks:
		way = fmt.Sprintf("its loops are exchanged with the items: %d of those take each turn together, in vectors", e.blockItems)
	case e.byCompiler:
		way = "the C compiler vectorises it, in lanes as narrow as its integers"
	case e.colour != nil:
		way = fmt.Sprintf("items run one at a time, and its test of a remainder has become a stride of %d", e.colour.period)
	case e.way == oneByOne:
		way = "items run one at a time, since vectors would spend more on fetching and masking than they save"
	}
	if e.inStrips() {
		way += fmt.Sprintf(", in strips of %d columns", stripItems)
	}
	if e.sharings != nil {
		way += ", and share what they would each work out"
	}
	if e.fringeCopy {
		way += ", but the items whose indices wrap or are clamped may run singly"
	}
	if e.mayJoinRows() {
		way += ". Rows that follow each other in memory run as one"
	}
	return way
}

func (e *emitter) explainAccess(s *ir.Touch) {
	access := s.Field.Path + " at " + e.kernel.Sites[s.Site].Line
	if e.testsInLine(s) {
		e.note(access, "An index from data or from a variable, or one that is not linear, is tested at each access, unless the submit proves it valid.")
	}
	if e.widest(s.Index...) == uniform || s.Field.Kind == ir.ArraySum {
		return
	}
	verb := "gathered"
	if s.Writes {
		verb = "scattered"
	}
	switch at := e.locate(s.Field, s.Index); {
	case at.base == "":
		e.note(access, "Elements are %s, one lane at a time. Indices that are close together keep that in the cache.", verb)
	case at.across:
		e.note(access, "Elements are %s from different rows. It would be faster with the item's last index as the buffer's last index.", verb)
	case at.phase == "" && strings.Contains(at.even, "consecutive"):
		e.note(access, "The kernel wraps or clamps an index itself, so each vector is tested. Wrapped and Clamped need no test.")
	case s.Field.ElemSize > 8:
		e.note(access, "Elements of %d bytes are shuffled into lanes. A buffer for each number would be faster.", s.Field.ElemSize)
	}
}

func (e *emitter) explainValue(v *ir.Value) {
	switch {
	case v.Op == ir.Quotient:
		e.note("", "It divides once for each run of items that have the same quotient.")
	case e.needed[v] != inEvery || e.shape(v) != varying:
	case (v.Op == ir.Div || v.Op == ir.Rem) && !hasVectorOp(v):
		e.note("", "It divides integers one lane at a time. A constant divisor would be faster.")
	case v.Op == ir.Get && e.widest(v.Args...) != uniform:
		array := "an array"
		if name := v.Var.Name; name != "" && name[0] != '.' {
			array = "the array " + name
		}
		e.note("", "It indexes %s differently in each lane, so those elements move one at a time.", array)
	}
}
