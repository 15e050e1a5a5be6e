package cpucode

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A kernel on a flat array finds its row and column as at/k.N and at%k.N. The range is cut into
// runs wherever such a quotient changes. Within a run it is then one number, and the remainder
// goes up evenly, so no item divides, and tests of the column are borders. A divisor that is not a
// constant is taken to be large. With a small one the runs are short, and each has its own division.

// byQuotient returns a division or a remainder in terms of an ir.Quotient, or nil if that does not suit it.
func (p *preparer) byQuotient(v ir.Value) *ir.Value {
	if p.kernel.Dims > 1 || p.kernel.Group.Size() > 0 || v.Type != ir.I64 {
		return nil
	}
	x, y := v.Args[0], v.Args[1]
	slope, even := slopeOf(x, 0)
	if !even || slope == 0 || dependsOn(y, 0, 1) || !isLongPeriod(y) || isWrappedByHand(&v) {
		return nil
	}
	quotient := p.Op(ir.Quotient, x, y)
	if v.Op == ir.Rem {
		return p.Op(ir.Sub, x, p.Op(ir.Mul, quotient, y))
	}
	return quotient
}

// wholeQuotient matches the selection by which the front end keeps −1 from a division, and
// returns the quotient that needs none, or nil.
func (p *preparer) wholeQuotient(cond, negated, quotient *ir.Value) *ir.Value {
	if quotient.Op != ir.Quotient || negated.Op != ir.Neg || negated.Args[0] != quotient.Args[0] || cond.Op != ir.Eq || cond.Args[1] != p.Int(-1) {
		return nil
	}
	if divisor := cond.Args[0]; quotient.Args[1] == p.Op(ir.Select, cond, p.Int(1), divisor) {
		return p.Op(ir.Quotient, quotient.Args[0], divisor)
	}
	return nil
}

// quotient returns the C of an ir.Quotient, which is worked out once for each run.
func (e *emitter) quotient(v *ir.Value) string {
	slope, _ := slopeOf(v.Args[0], e.rowAxis)
	value := fmt.Sprintf("quotient(%s, %d * stride, %s, &n)", e.atRunStart(v.Args[0]), slope, e.atRunStart(v.Args[1]))
	return e.term(term{value: value, inRun: true}).name
}
