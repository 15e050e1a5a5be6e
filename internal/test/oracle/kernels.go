package oracle

//go:generate go tool celerity gen

import "github.com/celerity-go/celerity/buffer"

// A getter is a read accessor of any dimension and element type.
type getter[A any] interface {
	*A
	get(at [3]int) uint64
}

// A putter is an accessor that takes a value for an element, in its own way.
type putter[A any] interface {
	*A
	put(at [3]int, v uint64)
}

// A recipe is the plain values of a task.
type recipe struct {
	Reads  [2]pattern
	Writes pattern
	Salt   uint64
}

// A body is the work of one item: it puts values that depend on all that it reads.
type body[R, W any, PR getter[R], PW putter[W]] struct {
	From   [2]R
	Scalar buffer.Read0[uint64]
	To     W
	Recipe recipe
}

func (b *body[R, W, PR, PW]) run(dims int, item [3]int) {
	v := seed(b.Recipe.Salt, b.Scalar.At(), item)
	b.Recipe.Reads[0].each(dims, item, func(at [3]int) { v = stir(v, PR(&b.From[0]).get(at)) })
	b.Recipe.Reads[1].each(dims, item, func(at [3]int) { v = stir(v, PR(&b.From[1]).get(at)) })
	b.Recipe.Writes.each(dims, item, func(at [3]int) {
		v = stir(v, 1)
		PW(&b.To).put(at, v)
	})
}

func stir(h, v uint64) uint64 { return (h^h>>29)*0x9e3779b97f4a7c15 + v }

func seed(salt, scalar uint64, item [3]int) uint64 {
	return stir(stir(stir(stir(salt, scalar), uint64(item[0])), uint64(item[1])), uint64(item[2]))
}

// skipped says which elements a sparse store leaves alone.
func skipped(v uint64) bool { return v>>20&3 == 0 }

// updated is the new value of an element that is read and written.
func updated(v, old uint64) uint64 { return stir(stir(v, old), 1) }

// totals puts every value into two scalars.
type totals struct {
	Sum buffer.Sum[uint64]
	Max buffer.Max[uint64]
}

func (t *totals) put(_ [3]int, v uint64) {
	t.Sum.Add(v)
	t.Max.Add(v)
}

//celerity:kernel
type over1[W any, PW putter[W]] struct{ Body body[read1, W, *read1, PW] }

func (k *over1[W, PW]) Run(i int) { k.Body.run(1, [3]int{i, 0, 0}) }

//celerity:kernel
type over2[W any, PW putter[W]] struct{ Body body[read2, W, *read2, PW] }

func (k *over2[W, PW]) Run(i, j int) { k.Body.run(2, [3]int{i, j, 0}) }

//celerity:kernel
type over3[W any, PW putter[W]] struct{ Body body[read3, W, *read3, PW] }

func (k *over3[W, PW]) Run(i, j, l int) { k.Body.run(3, [3]int{i, j, l}) }
