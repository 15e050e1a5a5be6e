package gen

import "github.com/celerity-go/celerity/internal/compiler/ir"

const maxDivisor = 1 << 20

// dividendOf takes apart an index such as (i+1)/2 + 3, whose dividend is affine.
// Any other is returned as it is, with zeros.
func dividendOf(v *ir.Value) (dividend *ir.Value, divisor, offset int) {
	quotient := v
	if v.Op == ir.Add && v.Args[1].Op == ir.Const {
		quotient, offset = v.Args[0], int(v.Args[1].Bits)
	}
	if quotient.Op != ir.Div && quotient.Op != ir.Shr || quotient.Args[1].Op != ir.Const {
		return v, 0, 0
	}
	by := quotient.Args[1].Bits
	if quotient.Op == ir.Shr {
		by = 1 << by
	}
	if _, affine := ir.AffineOf(quotient.Args[0]); !affine || by > maxDivisor {
		return v, 0, 0
	}
	return quotient.Args[0], int(by), offset
}
