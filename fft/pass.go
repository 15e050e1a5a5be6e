package fft

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/kernel"
)

// A work group has 32 rows of items, each with an item for every lane.
const rowsShift = 5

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

// together runs a function on all items of the crew, and waits for them.
func (g *geometry) together(work func(row, lane int)) {
	for row, lane := range kernel.Items2(1<<rowsShift, lanes) {
		if row < 1<<(g.Crew&7) {
			work(row, lane)
		}
	}
}

func (k *pass[F, C]) run(i, j, l int) {
	var t tile[F]
	k.together(func(row, lane int) { k.loadRoots(&t, row, lane) })
	// The share is carried through the loop. A submit then gives up at once on proving the
	// accesses valid, which it would otherwise try for milliseconds.
	s := k.shareAt([3]int{i, j, l})
	for range k.Refills {
		k.transform(&t, &s)
		i, j, l = k.Next[0]+i, k.Next[1]+j, k.Next[2]+l
		if i >= k.Last[0] || j >= k.Last[1] || l >= k.Last[2] {
			break
		}
		s = k.shareAt([3]int{i, j, l})
	}
}

func (k *pass[F, C]) transform(t *tile[F], s *share) {
	if k.From.Points < k.Points {
		k.together(func(row, lane int) {
			for slot := row; slot < slots; slot += 1 << (k.Crew & 7) {
				t.set(slot, lane, point[F]{})
			}
		})
	}
	// Complex points get their factors while they wait for memory.
	early := k.In.Kind <= complex3 && k.From.Swap == 0 && !k.Factors[0].empty()
	k.together(func(row, lane int) { k.load(t, s, early, row, lane) })
	// This loop has the code for the factors compiled once, and not twice.
	for round := range k.Factors {
		if w := k.Factors[round]; !w.empty() && (round == 1 || !early) {
			k.together(func(row, lane int) { k.multiply(t, s, w, round == 1, row, lane) })
		}
		for i := range k.StageCount * (1 - round) {
			k.together(func(row, lane int) { k.butterflies(t, k.Stages[i], row, lane) })
		}
	}
	k.together(func(row, lane int) { k.store(t, s, row, lane) })
}

func (k *pass[F, C]) loadRoots(t *tile[F], row, lane int) {
	crew := k.Crew & 7
	for n := range ((k.Points+lanes-1)/lanes - row + 1<<crew - 1) >> crew {
		first := (row + n*(1<<crew)) * lanes
		root, i := pointOf[F](k.Table.At(first+lane)), first&(slots-lanes)+lane
		t[rootPlace(0, i)], t[rootPlace(1, i)] = root.re, root.im
	}
}

func (k *pass[F, C]) load(t *tile[F], s *share, withFactors bool, row, lane int) {
	k.eachStrand(s, k.From.walk, row, lane, func(of strand) {
		at := k.pathOf(s, of, &k.From)
		plainly := func(read func(i, j, k int) point[F]) {
			for n := range of.count {
				p, slot := read(at.i+n*at.di, at.j+n*at.dj, at.k+n*at.dk), k.slot(of, n, false)
				t[place(k.From.Swap, slot, lane)], t[place(k.From.Swap+1, slot, lane)] = p.re, p.im
			}
		}
		if !withFactors {
			k.In.withComplex(plainly)
			k.In.withReal(plainly)
			return
		}
		withFactorsOf := func(owner strand) {
			position, pace := s.follow(owner, k.Factors[0])
			k.In.withComplex(func(read func(i, j, k int) point[F]) {
				for n := range of.count {
					p, factor := read(at.i+n*at.di, at.j+n*at.dj, at.k+n*at.dk), pointOf[F](k.Table.At(position+n*pace))
					t.set(k.slot(of, n, false), lane, p.times(factor))
				}
			})
		}
		if s.inRun == 0 { // all lanes have the same factors, which a CPU then reads only once
			withFactorsOf(strand{j: of.j, step: of.step})
		} else {
			withFactorsOf(of)
		}
	})
}

func (k *pass[F, C]) store(t *tile[F], s *share, row, lane int) {
	k.eachStrand(s, k.To.walk, row, lane, func(of strand) {
		at := k.pathOf(s, of, &k.To)
		k.Out.with(func(write func(i, j, k int, p point[F])) {
			for n := range of.count {
				slot := k.slot(of, n, true)
				p := point[F]{t[place(k.To.Swap, slot, lane)], t[place(k.To.Swap+1, slot, lane)]}
				write(at.i+n*at.di, at.j+n*at.dj, at.k+n*at.dk, p.scaled(k.Scale))
			}
		})
	})
}

func (k *pass[F, C]) multiply(t *tile[F], s *share, w walk, results bool, row, lane int) {
	k.eachStrand(s, w, row, lane, func(of strand) {
		position, pace := s.follow(of, w)
		for n := range of.count {
			factor, slot := pointOf[F](k.Table.At(position+n*pace)), k.slot(of, n, results)
			t.set(slot, lane, t.at(slot, lane).times(factor))
		}
	})
}

func (k *pass[F, C]) butterflies(t *tile[F], s stage, row, lane int) {
	each := func(do func(b butterfly)) {
		for number := row; number < int(s.Butterflies); number += 1 << (k.Crew & 7) {
			do(s.butterfly(number, k.Shift))
		}
	}
	odd := func(radix int) {
		var room pairs[F]
		each(func(b butterfly) { t.odd(b, lane, radix, int(s.Corner), &room) })
	}
	switch s.Radix {
	case 8:
		each(func(b butterfly) { t.eight(b, lane) })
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

func (k *singlePass) Run(i, j, l int) { k.run(i, j, l) }

//celerity:kernel
type doublePass struct{ pass[float64, complex128] }

func (k *doublePass) Run(i, j, l int) { k.run(i, j, l) }

func submitSingle(q *celerity.Queue, tiles grid.Box, k pass[float32, complex64], options []celerity.TaskOption) {
	q.Helper()
	celerity.For3(q, tiles, singlePass{k}, options...)
}

func submitDouble(q *celerity.Queue, tiles grid.Box, k pass[float64, complex128], options []celerity.TaskOption) {
	q.Helper()
	celerity.For3(q, tiles, doublePass{k}, options...)
}
