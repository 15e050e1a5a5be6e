package footprint

import (
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/internal/model/mapping"
)

const (
	maxVariables = 24
	maxRows      = 160
	// No arithmetic here goes beyond ±infinity, and a bound that reaches it is none.
	infinity = 1 << 60
)

func saturated(x int64) int64 { return max(min(x, infinity), -infinity) }

func finite(x int64) bool { return -infinity < x && x < infinity }

func magnitude(x int64) int64 { return max(x, -x) }

// times multiplies, up to ±infinity.
func times(a, b int64) int64 {
	high, low := bits.Mul64(uint64(magnitude(a)), uint64(magnitude(b)))
	product := int64(min(low, infinity))
	if high != 0 {
		product = infinity
	}
	if (a < 0) != (b < 0) {
		return -product
	}
	return product
}

// A linear is constant + Σ factors[v] · the variable v.
type linear struct {
	factors  [maxVariables]int64
	constant int64
}

// add adds k·other, of which only the first n variables are used, and reports
// whether all stayed finite.
func (l *linear) add(k int64, other *linear, n int) bool {
	term := times(k, other.constant)
	l.constant += term
	ok := finite(term) && finite(l.constant)
	for v, factor := range other.factors[:n] {
		if factor != 0 {
			term = times(k, factor)
			l.factors[v] += term
			ok = ok && finite(term) && finite(l.factors[v])
		}
	}
	return ok
}

// A row says that a linear is at least 0, or exactly 0.
type row struct {
	linear
	equality bool
}

// A system is some integer variables with bounds, and rows that they must satisfy.
type system struct {
	variables  int
	lo, hi     [maxVariables]int64
	rows       []row
	impossible bool  // a contradiction has been found
	spare      []row // for eliminate
}

func (s *system) clear() { s.variables, s.rows, s.impossible = 0, s.rows[:0], false }

// solvable reports whether the system may have a solution. It eliminates one variable
// after another, as Fourier and Motzkin do, and rounds each row to whole numbers on the
// way, which is what tells red points from black ones. It uses the rows up.
func (s *system) solvable() bool {
	s.addBounds()
	for !s.impossible && len(s.rows) > 0 && len(s.rows) <= maxRows {
		if !s.substitute() {
			s.eliminate(s.easiest())
		}
	}
	return !s.impossible
}

func (s *system) addBounds() {
	given := len(s.rows)
	for v := range s.variables {
		if !slices.ContainsFunc(s.rows[:given], func(r row) bool { return r.factors[v] != 0 }) {
			continue
		}
		for sign, bound := range [2]int64{-s.lo[v], s.hi[v]} {
			if finite(bound) {
				r := row{linear: linear{constant: bound}}
				r.factors[v] = int64(1 - 2*sign)
				s.rows = append(s.rows, r)
			}
		}
	}
}

// keep adds a row in its lowest terms, unless it says nothing new.
func (s *system) keep(r *row) {
	var divisor int64
	for _, factor := range r.factors[:s.variables] {
		for rest := magnitude(factor); rest != 0; {
			divisor, rest = rest, divisor%rest
		}
	}
	switch {
	case divisor == 0:
		s.impossible = s.impossible || r.constant < 0 || r.equality && r.constant > 0
		return
	case r.equality && r.constant%divisor != 0:
		s.impossible = true
		return
	case divisor > 1:
		for v := range s.variables {
			r.factors[v] /= divisor
		}
		r.constant = mapping.FloorDiv(r.constant, divisor)
	}
	for i := range s.rows {
		if old := &s.rows[i]; !old.equality && !r.equality && slices.Equal(old.factors[:s.variables], r.factors[:s.variables]) {
			old.constant = min(old.constant, r.constant)
			return
		}
	}
	s.rows = append(s.rows, *r)
}

// takeRows empties the system, and returns the rows that it had.
func (s *system) takeRows() []row {
	s.rows, s.spare = s.spare[:0], s.rows
	return s.spare
}

// substitute uses up one equality, and reports whether there was any. It solves it for
// a variable whose factor is ±1, or else turns it into two inequalities.
func (s *system) substitute() bool {
	first := -1
	for i := range s.rows {
		if !s.rows[i].equality {
			continue
		}
		equality := s.rows[i]
		v := slices.IndexFunc(equality.factors[:s.variables], func(factor int64) bool { return magnitude(factor) == 1 })
		first = i
		if v < 0 {
			continue
		}
		old := s.takeRows()
		for j := range old {
			// To drop a row that overflows can only lose a proof.
			if r := &old[j]; j != i && r.add(-r.factors[v]*equality.factors[v], &equality.linear, s.variables) {
				s.keep(r)
			}
		}
		return true
	}
	if first >= 0 {
		var opposite row
		opposite.add(-1, &s.rows[first].linear, s.variables)
		s.rows[first].equality = false
		s.keep(&opposite)
	}
	return first >= 0
}

// easiest returns the variable to eliminate next. One whose factors are all ±1 on one
// side loses nothing, so those come first, and then the ones that make few rows.
func (s *system) easiest() (best int) {
	const inexact = 1 << 20
	least := -1
	for v := range s.variables {
		var count [2]int
		var scaled [2]bool
		for i := range s.rows {
			if factor := s.rows[i].factors[v]; factor != 0 {
				side := factor >> 63 & 1
				count[side]++
				scaled[side] = scaled[side] || magnitude(factor) > 1
			}
		}
		cost := count[0] * count[1]
		if scaled[0] && scaled[1] {
			cost += inexact
		}
		if count != [2]int{} && (least < 0 || cost < least) {
			best, least = v, cost
		}
	}
	return best
}

// eliminate replaces the rows that have a variable by what they say of the others.
func (s *system) eliminate(v int) {
	old := s.takeRows()
	for i := range old {
		lower := &old[i]
		if lower.factors[v] == 0 {
			s.keep(lower)
		}
		for j := 0; j < len(old) && lower.factors[v] > 0 && len(s.rows) <= maxRows; j++ {
			var r row
			if upper := &old[j]; upper.factors[v] < 0 &&
				r.add(-upper.factors[v], &lower.linear, s.variables) && r.add(lower.factors[v], &upper.linear, s.variables) {
				s.keep(&r)
			}
		}
	}
}
