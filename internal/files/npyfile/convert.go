package npyfile

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// A conversion turns items of one dtype into items of another.
type conversion struct {
	steps []step
	// verbatim is set if copying the bytes does the same as the steps.
	verbatim bool
}

// A step converts one number of each item.
type step struct {
	path                 string // of the field; empty unless the item is a record
	from, to             dtype
	fromOffset, toOffset int
}

func newConversion(from, to dtype) (conversion, error) {
	var c conversion
	if err := c.plan(step{from: from, to: to}); err != nil {
		return c, err
	}
	covered := 0
	for _, s := range c.steps {
		if s.keepsBits() && !s.swaps() && s.fromOffset == s.toOffset {
			covered += s.to.size
		}
	}
	c.verbatim = covered == to.size && covered == from.size
	return c, nil
}

// plan adds the steps for s, whose types may be records.
func (c *conversion) plan(s step) error {
	if s.from.kind == recordKind && s.to.kind == recordKind {
		for _, to := range s.to.fields {
			if err := c.planField(s, to); err != nil {
				return err
			}
		}
		return nil
	}
	if !convertible(s.from, s.to) {
		subject := "it"
		if s.path != "" {
			subject = "its field " + s.path
		}
		return fmt.Errorf("%s holds %s, which cannot be loaded as %s", subject, s.from, s.to)
	}
	c.steps = append(c.steps, s)
	return nil
}

func (c *conversion) planField(record step, to field) error {
	path := strings.TrimPrefix(record.path+"."+to.name, ".")
	from, found := record.from.field(to.name)
	if !found {
		return fmt.Errorf("it holds %s, with no one field for %s", record.from, path)
	}
	if !slices.Equal(from.shape, to.shape) {
		return fmt.Errorf("its field %s has the shape %s, not %s", path, Tuple(from.shape), Tuple(to.shape))
	}
	count, _ := product(1, to.shape)
	for i := range count {
		err := c.plan(step{path, from.dtype, to.dtype, record.fromOffset + from.offset + i*from.size, record.toOffset + to.offset + i*to.size})
		if err != nil {
			return err
		}
	}
	return nil
}

// field finds the field with a name, or else the only one that differs from it
// just in case: Go capitalises what Python does not.
func (d dtype) field(name string) (match field, found bool) {
	matches := 0
	for _, f := range d.fields {
		if f.name == name {
			return f, true
		}
		if strings.EqualFold(f.name, name) {
			match = f
			matches++
		}
	}
	return match, matches == 1
}

func convertible(from, to dtype) bool {
	switch {
	case !from.isNumber() || !to.isNumber():
		return false
	case to.kind == boolKind:
		return from.kind == boolKind
	}
	return from.kind != complexKind || to.kind == complexKind
}

func (d dtype) isNumber() bool {
	sizes := map[byte][]int{boolKind: {1}, intKind: {1, 2, 4, 8}, uintKind: {1, 2, 4, 8}, floatKind: {2, 4, 8}, complexKind: {8, 16}}
	return slices.Contains(sizes[d.kind], d.size)
}

// keepsBits is false for booleans, which NumPy lets be any byte and Go does not.
func (s *step) keepsBits() bool {
	return s.from.kind == s.to.kind && s.from.size == s.to.size && s.to.kind != boolKind
}

func (s *step) swaps() bool { return s.from.bigEndian != s.to.bigEndian && s.to.size > 1 }

// A strided is a sequence of items in memory.
type strided struct {
	first  unsafe.Pointer
	stride int // in bytes
}

func (s strided) at(i int) unsafe.Pointer   { return unsafe.Add(s.first, i*s.stride) }
func (s strided) shift(bytes int) strided   { return strided{unsafe.Add(s.first, bytes), s.stride} }
func (s strided) bytes(i, count int) []byte { return unsafe.Slice((*byte)(s.at(i)), count) }

func over(p []byte, itemSize int) strided {
	return strided{unsafe.Pointer(unsafe.SliceData(p)), itemSize}
}

// apply converts n items. If some cannot be, it returns the first and the reason.
func (c *conversion) apply(dst, src strided, n int) (bad int, err error) {
	for i := range c.steps {
		s := &c.steps[i]
		if at, problem := s.apply(dst.shift(s.toOffset), src.shift(s.fromOffset), n); problem != nil {
			n, err = at, s.explain(problem)
		}
	}
	return n, err
}

func (s *step) explain(problem error) error {
	if s.path == "" {
		return fmt.Errorf("is %w", problem)
	}
	return fmt.Errorf("has a field %s that is %w", s.path, problem)
}

func (s *step) apply(dst, src strided, n int) (bad int, err error) {
	if s.keepsBits() {
		s.copyBits(dst, src, n)
		return n, nil
	}
	for i := range n {
		if v := s.from.load(src.at(i)); !s.to.store(dst.at(i), v) {
			return i, fmt.Errorf("%s, which does not fit %s", v, s.to)
		}
	}
	return n, nil
}

// copyBits never goes through a float, which could change the bits of a NaN.
func (s *step) copyBits(dst, src strided, n int) {
	word := s.to.wordSize()
	for at := 0; at < s.to.size; at += word {
		switch dst, src := dst.shift(at), src.shift(at); {
		case word == 4 && !s.swaps():
			copyEach[[4]byte](dst, src, n)
		case word == 8 && !s.swaps():
			copyEach[[8]byte](dst, src, n)
		default:
			for i := range n {
				s.to.storeWord(dst.at(i), s.from.loadWord(src.at(i)))
			}
		}
	}
}

func copyEach[W [4]byte | [8]byte](dst, src strided, n int) {
	for i := range n {
		*(*W)(dst.at(i)) = *(*W)(src.at(i))
	}
}

// checkFinite finds the first of n converted items with a NaN or an infinity.
func (c *conversion) checkFinite(items strided, n int) (bad int, err error) {
	for i := range c.steps {
		s := &c.steps[i]
		if s.to.kind != floatKind && s.to.kind != complexKind {
			continue
		}
		word, count := s.to.wordSize(), countFinite[float64]
		if word == 4 {
			count = countFinite[float32]
		}
		for at := 0; at < s.to.size; at += word {
			if good := count(items.shift(s.toOffset+at), n); good < n {
				n, err = good, s.explain(fmt.Errorf("%s, and must be finite", s.to.load(items.shift(s.toOffset).at(good))))
			}
		}
	}
	return n, err
}

// countFinite returns how many of n floats come before the first that is not finite.
func countFinite[F float32 | float64](floats strided, n int) int {
	for i := range n {
		if *(*F)(floats.at(i))*0 != 0 {
			return i
		}
	}
	return n
}
