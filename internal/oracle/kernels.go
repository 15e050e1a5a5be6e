package oracle

//go:generate go tool celerity gen

import "github.com/celerity-go/celerity/buffer"

// An input is a buffer and the part of it that each item reads.
type input struct {
	From    buffer.Read3[uint64]
	Pattern pattern
}

// inputs give each item a value that depends on all that it reads.
type inputs struct {
	Fields [2]input
	Scalar buffer.Read0[uint64]
	Salt   uint64
}

func stir(h, v uint64) uint64 { return (h^h>>29)*0x9e3779b97f4a7c15 + v }

func (in *input) stirInto(h uint64, item [3]int) uint64 {
	for n := range in.Pattern.count(item) {
		if at, ok := in.Pattern.element(item, n); ok {
			h = stir(h, in.From.At(at[0], at[1], at[2]))
		}
	}
	return h
}

func seed(salt, scalar uint64, item [3]int) uint64 {
	return stir(stir(stir(stir(salt, scalar), uint64(item[0])), uint64(item[1])), uint64(item[2]))
}

func (in *inputs) value(item [3]int) uint64 {
	return in.Fields[1].stirInto(in.Fields[0].stirInto(seed(in.Salt, in.Scalar.At(), item), item), item)
}

// skipped says which elements a sparse store leaves alone.
func skipped(v uint64) bool { return v>>40%3 == 0 }

//celerity:kernel
type store struct {
	In      inputs
	To      buffer.Write3[uint64]
	Pattern pattern
	Sparse  bool
}

func (s *store) Run(i, j, k int) {
	item := [3]int{i, j, k}
	v := s.In.value(item)
	for n := range s.Pattern.count(item) {
		v = stir(v, 1)
		if at, ok := s.Pattern.element(item, n); ok && !(s.Sparse && skipped(v)) {
			s.To.Set(at[0], at[1], at[2], v)
		}
	}
}

//celerity:kernel
type update struct {
	In      inputs
	To      buffer.ReadWrite3[uint64]
	Pattern pattern
}

func (u *update) Run(i, j, k int) {
	item := [3]int{i, j, k}
	v := u.In.value(item)
	for n := range u.Pattern.count(item) {
		if at, ok := u.Pattern.element(item, n); ok {
			u.To.Set(at[0], at[1], at[2], stir(v, u.To.At(at[0], at[1], at[2])))
		}
	}
}

//celerity:kernel
type scatter struct {
	In      inputs
	To      buffer.Sum3[uint64]
	Pattern pattern
}

func (s *scatter) Run(i, j, k int) {
	item := [3]int{i, j, k}
	v := s.In.value(item)
	for n := range s.Pattern.count(item) {
		if at, ok := s.Pattern.element(item, n); ok {
			s.To.Add(at[0], at[1], at[2], v)
		}
	}
}

//celerity:kernel
type fold struct {
	In  inputs
	Sum buffer.Sum[uint64]
	Max buffer.Max[uint64]
}

func (f *fold) Run(i, j, k int) {
	v := f.In.value([3]int{i, j, k})
	f.Sum.Add(v)
	f.Max.Add(v)
}
