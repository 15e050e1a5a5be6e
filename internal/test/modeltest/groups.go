package modeltest

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// The tile of tiledProduct is neither square nor a whole number of vectors or warps.
const tileRows, tileColumns, tileDepth = 5, 19, 4

//celerity:kernel
type tiledProduct struct {
	A, B buffer.Read2[float64]
	C    buffer.Write2[float64]
}

func (k *tiledProduct) Run(i, j int) {
	var sum [tileRows][tileColumns]float64
	for first := 0; first < k.A.Len(1); first += tileDepth {
		var a [tileRows][tileDepth]float64
		var b [tileDepth][tileColumns]float64
		for y, x := range kernel.Items2(tileRows, tileColumns) {
			if x < tileDepth && first+x < k.A.Len(1) && i+y < k.C.Len(0) {
				a[y][x] = k.A.At(i+y, first+x)
			}
			if y < tileDepth && first+y < k.A.Len(1) && j+x < k.C.Len(1) {
				b[y][x] = k.B.At(first+y, j+x)
			}
		}
		for y, x := range kernel.Items2(tileRows, tileColumns) {
			for l := range tileDepth {
				sum[y][x] += a[y][l] * b[l][x]
			}
		}
	}
	for y, x := range kernel.Items2(tileRows, tileColumns) {
		if i+y >= k.C.Len(0) || j+x >= k.C.Len(1) {
			continue
		}
		k.C.Set(i+y, j+x, sum[y][x])
	}
}

const groupWidth = 100

// tree sums each run of groupWidth numbers. The group's own code stores and reduces.
//
//celerity:kernel
type tree struct {
	In     buffer.Read1[int32]
	Sums   buffer.Write1[int32]
	Total  buffer.Sum[int]
	Halves buffer.Sum[float64]
	Items  buffer.Sum[int]
}

func (k *tree) Run(first int) {
	var local [groupWidth]int32
	for x := range kernel.Items1(groupWidth) {
		if first+x < k.In.Len(0) {
			local[x] = k.In.At(first + x)
			k.Items.Add(1)
		}
	}
	for half := 64; half > 0; half /= 2 {
		for x := range kernel.Items1(groupWidth) {
			if x < half && x+half < groupWidth {
				local[x] += local[x+half]
			}
		}
	}
	k.Sums.Set(first/groupWidth, local[0])
	k.Total.Add(int(local[0]))
	k.Halves.Add(float64(local[0]) / 2)
}

const scanWidth, scanRounds = 1024, 2

// scan replaces each run of scanRounds·scanWidth numbers by its running sums.
//
//celerity:kernel
type scan struct{ Data buffer.ReadWrite1[int] }

func (k *scan) Run(first int) {
	var local, before [scanWidth]int
	carry := 0
	for round := range scanRounds {
		at := first + round*scanWidth
		for x := range kernel.Items1(scanWidth) {
			local[x] = k.Data.At(at + x)
		}
		local[0] += carry
		for reach := 1; reach < scanWidth; reach *= 2 {
			for x := range kernel.Items1(scanWidth) {
				if x >= reach {
					before[x] = local[x-reach]
				}
			}
			for x := range kernel.Items1(scanWidth) {
				if x >= reach {
					local[x] += before[x]
				}
			}
		}
		for x := range kernel.Items1(scanWidth) {
			k.Data.Set(at+x, local[x])
		}
		carry = k.Data.At(at + scanWidth - 1)
	}
}

const bins = 7

type groupSummary struct {
	Least, Greatest  int
	Least32          int32
	GreatestUnsigned uint32
	Sum              float32
	Tickets          int // how many different old values AtomicAdd returned
}

//celerity:kernel
type groupHistogram struct {
	In        buffer.Read1[int32]
	Counts    buffer.Sum1[int32]
	Summaries buffer.Write1[groupSummary]
}

func (k *groupHistogram) Run(first int) {
	var counts [bins]int32
	var taken [groupWidth]bool
	s, next := groupSummary{Least: 1 << 40, Greatest: -1 << 40, Least32: 1 << 30}, 0
	for x := range kernel.Items1(groupWidth) {
		v := k.In.At(first + x)
		kernel.AtomicAdd(&counts[uint32(v)%bins], 1)
		kernel.AtomicMin(&s.Least, int(v))
		kernel.AtomicMax(&s.Greatest, int(v))
		kernel.AtomicMin(&s.Least32, v)
		kernel.AtomicMax(&s.GreatestUnsigned, uint32(v))
		kernel.AtomicAdd(&s.Sum, float32(v))
		taken[kernel.AtomicAdd(&next, 1)] = true
	}
	for x := range kernel.Items1(groupWidth) {
		if x < bins {
			k.Counts.Add(x, counts[x])
		}
		if taken[x] {
			kernel.AtomicAdd(&s.Tickets, 1)
		}
	}
	k.Summaries.Set(first/groupWidth, s)
}

const groupSide = 8

// mirror transposes each tile of each plane of a ring, after moving the planes on
// by one. Its first index is the item's own in some places, but not in all.
//
//celerity:kernel
type mirror struct {
	In  buffer.Read3[uint8]
	Out buffer.Write3[uint8]
}

func (k *mirror) Run(plane, i, j int) {
	var tile [groupSide][groupSide]uint8
	for x := range kernel.Items1(groupSide) {
		for y := range groupSide {
			tile[y][x] = k.In.Wrapped(plane-1, i+y, j+x)
		}
	}
	for x := range kernel.Items1(groupSide) {
		for y := range groupSide {
			k.Out.Set(plane, i+y, j+x, tile[x][y])
		}
	}
}

// countDown never ends if an item drops out and the rest go on.
//
//celerity:kernel
type countDown struct {
	Divisors buffer.Read1[int32]
	Rounds   buffer.Write1[int32]
}

func (k *countDown) Run(first int) {
	left, rounds := int32(3*groupWidth), int32(0)
	for ; left != 0; rounds++ {
		for x := range kernel.Items1(groupWidth) {
			kernel.AtomicAdd(&left, -1/k.Divisors.At(first+x))
		}
	}
	k.Rounds.Set(first/groupWidth, rounds)
}

// weights is a table that a function fills in.
var weights = func() (w [3]int32) {
	w[0], w[1], w[2] = 1, -2, 5
	return w
}()

type walker struct {
	at    int32
	trail [3]int32
}

// advance is a phase in a helper. Its items leave an inner loop at different times.
func advance(walkers *[3][groupSide]walker, limit int32) {
	for y, x := range kernel.Items2(3, groupSide) {
		w := &walkers[y][x]
		for ; w.at < limit; w.at += int32(x + 1) {
			if w.at%5 == 4 {
				w.at++
				break
			}
			w.trail[w.at%3] += weights[y]
		}
	}
}

// walk keeps a struct for each item between phases, and some groups end early.
//
//celerity:kernel
type walk struct{ Out buffer.Write1[[3]int32] }

func (k *walk) Run(first int) {
	var walkers [3][groupSide]walker
	var limits [4]int32
	for n := range limits {
		limits[n] = int32(first + 9*n)
	}
	if first/(3*groupSide)%3 == 1 {
		return
	}
	for _, limit := range limits {
		advance(&walkers, limit)
	}
	for y, x := range kernel.Items2(3, groupSide) {
		k.Out.Set(first+y*groupSide+x, walkers[y][x].trail)
	}
}
