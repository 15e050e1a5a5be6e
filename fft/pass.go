package fft

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
)

const (
	// A work group has this many rows of items, each with an item for every lane.
	rows = 32
	// No transform that fits into a tile has more stages than 3⁵.
	mostStages = 5
)

// A pass goes through the data once. Each work group fills a tile with short transforms,
// does those, and stores the results. The operations on an element depend only on the length
// of its axis, and not on how the transforms are dealt out to lanes, groups or devices.
//
// The short transforms of a line are numbered by a run and by their place in that run. The
// lanes take the same one of neighbouring lines. Only on a long last axis do they take
// neighbours in a run, since those lie side by side in memory.
//
// On the pass's axis, the range counts the tiles of a line. On the others it has the indices
// of the lines.
type pass[F Float, C Complex] struct {
	geometry
	In    inlet[F, C]
	Out   outlet[F, C]
	Table buffer.Read1[C]
	Scale F // multiplies the results
}

// A geometry is all that is the same for a pass in either precision.
type geometry struct {
	Points     int // of each short transform
	Stages     [mostStages]stage
	StageCount int
	Order      [slots]uint8 // where the stages leave each result

	// A group does up to Width transforms, so each lane has up to 1<<Shift. Point j of its
	// transform b lies in the slot j<<Shift + b.
	Width, Shift int
	// Axis is 1 on the pass's axis. Across is 1 on the axis along which the lanes have
	// neighbouring lines, if there is one, and that ends at End. Otherwise a run ends at End.
	Axis, Across [3]int
	End          int
	// A run takes so many tiles, which start TileStep places apart.
	TilesPerRun, TileStep int

	// Crew is how many rows of items share the work. A CPU runs the rows one after another,
	// so there the first does all of it, in the order of memory.
	Crew int

	From, To side
	// Factors says where the table has those of the points, and then those of the results.
	Factors [2]walk
}

// A walk says where on a line, or in a table, the points of the short transforms lie.
type walk struct {
	Start, PerRun, PerPlace, PerPoint int
	// What lies from Length on is left out. So the points there are zero, and a walk
	// whose length is 0 is none at all.
	Length int
}

// A side is how a pass reads or writes its buffer.
type side struct {
	walk
	Origin [3]int // of the buffer, in the indices of the lines
	// Swap is 1 to exchange the real and the imaginary parts. That before and after a forward
	// transform makes it an inverse one.
	Swap int
}

// A share is the transforms of one group.
type share struct {
	line       [3]int // the first; 0 on the pass's axis
	run, place int
	count      int
	inRun      int // 1 if they are neighbours in a run, and else 0
}

func (g *geometry) shareAt(item [3]int) share {
	number := dot(item, g.Axis)
	s := share{run: number / g.TilesPerRun, place: number % g.TilesPerRun * g.TileStep, inRun: 1 - dot(g.Across, g.Across)}
	for a := range item {
		s.line[a] = item[a] - number*g.Axis[a]
	}
	s.count = min(g.Width, g.End-dot(item, g.Across)-s.inRun*s.place)
	return s
}

func dot(a, b [3]int) int { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// each visits an item's part of the points of a share, or of its results. It gives their
// slots, the number of their transform in the share, and their positions in a walk.
func (g *geometry) each(s *share, w walk, results bool, row, lane int, visit func(slot, transform, position int)) {
	start, shift := w.Start+s.run*w.PerRun+s.place*w.PerPlace, g.Shift&7
	// Transforms in different lines all come to the walk's end at the same point.
	perPosition := s.inRun + (1-s.inRun)*s.count
	for batch := range (s.count + lanes - 1) / lanes {
		transform := batch*lanes + lane
		for j := row; j < g.Points; j += g.Crew {
			position, slot := start+j*w.PerPoint, j
			if results {
				slot = int(g.Order[j&(slots-1)])
			}
			if count := min(s.count, (w.Length-position)*perPosition); int32(lane) < int32(max(count-batch*lanes, 0)) {
				visit(slot<<shift+batch, transform, position+transform*(s.inRun*w.PerPlace))
			}
		}
	}
}

// index returns that of an element in the buffer of a side.
func (g *geometry) index(s *share, of *side, transform, position int) (i, j, k int) {
	on := func(a int) int { return s.line[a] - of.Origin[a] + transform*g.Across[a] + position*g.Axis[a] }
	return on(0), on(1), on(2)
}

// together runs a function on all items of the crew, and waits for them.
func (g *geometry) together(work func(row, lane int)) {
	for row, lane := range kernel.Items2(rows, lanes) {
		if row < g.Crew {
			work(row, lane)
		}
	}
}

func (k *pass[F, C]) run(item [3]int) {
	var t tile[F]
	s := k.shareAt(item)
	k.together(func(row, lane int) { k.load(&t, &s, row, lane) })
	// This loop has the code for the factors compiled once, and not twice.
	for round := range k.Factors {
		if k.Factors[round].Length > 0 {
			k.together(func(row, lane int) { k.multiply(&t, &s, round, row, lane) })
		}
		for i := range k.StageCount * (1 - round) {
			k.together(func(row, lane int) { k.butterflies(&t, k.Stages[i], row, lane) })
		}
	}
	k.together(func(row, lane int) { k.store(&t, &s, row, lane) })
}

func (k *pass[F, C]) load(t *tile[F], s *share, row, lane int) {
	for first := row * lanes; first < k.Points; first += k.Crew * lanes {
		root, i := pointOf[F](k.Table.At(first+lane)), first&(slots-lanes)+lane
		t[rootPlace(0, i)], t[rootPlace(1, i)] = root.re, root.im
	}
	k.each(s, k.From.walk, false, row, lane, func(slot, transform, position int) {
		p := k.In.at(k.index(s, &k.From, transform, position))
		t[place(k.From.Swap, slot, lane)], t[place(k.From.Swap+1, slot, lane)] = p.re, p.im
	})
}

func (k *pass[F, C]) store(t *tile[F], s *share, row, lane int) {
	k.each(s, k.To.walk, true, row, lane, func(slot, transform, position int) {
		p := point[F]{t[place(k.To.Swap, slot, lane)], t[place(k.To.Swap+1, slot, lane)]}
		i, j, l := k.index(s, &k.To, transform, position)
		k.Out.set(i, j, l, p.scaled(k.Scale))
	})
}

func (k *pass[F, C]) multiply(t *tile[F], s *share, round, row, lane int) {
	k.each(s, k.Factors[round], round == 1, row, lane, func(slot, _, position int) {
		t.set(slot, lane, t.at(slot, lane).times(pointOf[F](k.Table.At(position))))
	})
}

func (k *pass[F, C]) butterflies(t *tile[F], s stage, row, lane int) {
	each := func(do func(b butterfly)) {
		for number := row; number < int(s.Butterflies); number += k.Crew {
			do(s.butterfly(number, k.Shift))
		}
	}
	odd := func(radix int) {
		var room pairs[F]
		each(func(b butterfly) { t.odd(b, lane, radix, int(s.Corner), &room) })
	}
	switch s.Radix {
	case 4:
		each(func(b butterfly) { t.four(b, lane) })
	case 2:
		each(func(b butterfly) { t.two(b, lane) })
	case 3: // with a constant, the loops are unrolled
		odd(3)
	case 5:
		odd(5)
	default:
		odd(int(s.Radix))
	}
}

// The kernels are not generic, or each package that uses this one would compile them again.

//celerity:kernel
type singlePass struct{ pass[float32, complex64] }

func (k *singlePass) Run(i, j, l int) { k.run([3]int{i, j, l}) }

//celerity:kernel
type doublePass struct{ pass[float64, complex128] }

func (k *doublePass) Run(i, j, l int) { k.run([3]int{i, j, l}) }

func submitSingle(q *celerity.Queue, tiles grid.Box, k pass[float32, complex64], options []celerity.TaskOption) {
	q.Helper()
	celerity.For3(q, tiles, singlePass{k}, options...)
}

func submitDouble(q *celerity.Queue, tiles grid.Box, k pass[float64, complex128], options []celerity.TaskOption) {
	q.Helper()
	celerity.For3(q, tiles, doublePass{k}, options...)
}
