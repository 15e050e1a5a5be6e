package ir

// An Affine is Const + Σ Factors[axis] · the item's index on that axis.
type Affine struct {
	Factors [3]int64
	Const   int64
}

// AffineOf returns the form of an I64, if it is affine with constant factors.
func AffineOf(v *Value) (form Affine, ok bool) {
	switch v.Op {
	case Const:
		return Affine{Const: int64(v.Bits)}, true
	case Index:
		form.Factors[v.Axis] = 1
		return form, true
	case Neg:
		form, ok = AffineOf(v.Args[0])
		return Affine{}.plus(-1, form), ok
	case Mul:
		if v.Args[1].Op == Const {
			form, ok = AffineOf(v.Args[0])
			return Affine{}.plus(int64(v.Args[1].Bits), form), ok
		}
	case Add, Sub:
		form, ok = AffineOf(v.Args[0])
		if ok {
			other, ok := AffineOf(v.Args[1])
			return form.plus(map[Op]int64{Add: 1, Sub: -1}[v.Op], other), ok
		}
	}
	return Affine{}, false
}

func (a Affine) plus(times int64, b Affine) Affine {
	for axis := range a.Factors {
		a.Factors[axis] += times * b.Factors[axis]
	}
	a.Const += times * b.Const
	return a
}

// Always reports whether every run of the block that does not fault meets a
// statement for which match holds.
func (b Block) Always(match func(Stmt) bool) bool {
	for _, s := range b {
		switch s := s.(type) {
		case *Fault:
			return true
		case *If:
			if s.Then.Always(match) && s.Else.Always(match) {
				return true
			}
		case *Loop:
			runs := s.Counter != nil && !s.Items && s.From.Op == Const && s.To.Op == Const && int64(s.From.Bits) < int64(s.To.Bits)
			if runs && s.Body.Always(match) {
				return true
			}
		case *Scope:
			if s.Body.Always(match) {
				return true
			}
		}
		if match(s) {
			return true
		}
		if len(Escapes(s)) > 0 {
			return false
		}
	}
	return false
}

// Escapes returns the breaks by which control may leave a statement.
func Escapes(s Stmt) []*Break {
	var breaks []*Break
	inside := map[*Label]bool{}
	Block{s}.Walk(func(s Stmt) {
		switch s := s.(type) {
		case *Loop:
			inside[s.Label] = true
		case *Scope:
			inside[s.Label] = true
		case *Break:
			if !inside[s.Label] {
				breaks = append(breaks, s)
			}
		}
	})
	return breaks
}
