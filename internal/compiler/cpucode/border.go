package cpucode

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A test such as `j == 0` or `j < k.N-1` changes its result only once or twice along a row. So the
// row is cut into runs at those places, and within a run the test is the same for all items. A
// kernel that tests for its own borders then needs no masks between them.

// A border is such a test, as: moving op fixed, or the opposite of that.
type border struct {
	moving, fixed *ir.Value
	slope         int64
	op            ir.Op // Eq, Lt or Le
	negated       bool
}

// borderOf returns the border that a value tests for along an axis, if it does.
func borderOf(v *ir.Value, axis int) (b border, ok bool) {
	if axis == noAxis || v.Op != ir.Eq && v.Op != ir.Lt && v.Op != ir.Le || v.Args[0].Type != ir.I64 {
		return b, false
	}
	left, okLeft := slopeOf(v.Args[0], axis)
	right, okRight := slopeOf(v.Args[1], axis)
	b = border{v.Args[0], v.Args[1], left, v.Op, false}
	if left == 0 { // a < j is not j <= a, and a <= j is not j < a
		b = border{v.Args[1], v.Args[0], right, map[ir.Op]ir.Op{ir.Eq: ir.Eq, ir.Lt: ir.Le, ir.Le: ir.Lt}[v.Op], v.Op != ir.Eq}
	}
	return b, okLeft && okRight && (left == 0) != (right == 0)
}

// testBorder returns the C of a border's test, which is worked out once for each run.
func (e *emitter) testBorder(b border) string {
	depends := func(from int) bool {
		return dependsOn(b.moving, from, e.rowAxis) || dependsOn(b.fixed, from, e.rowAxis)
	}
	t := e.term(term{
		value: fmt.Sprintf("border_%s(%s, %d * stride, %s, &n)", b.op, e.atRunStart(b.moving), b.slope, e.atRunStart(b.fixed)),
		inRun: true, mixed: depends(0), endsBand: depends(max(e.rowAxis-1, 0)),
	})
	if b.negated {
		return "!" + t.name
	}
	return t.name
}
