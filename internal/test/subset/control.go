package subset

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/test/subset/shapes"
)

// Branches makes neighbouring items part ways in every manner that Go has.
//
//celerity:kernel
type Branches struct {
	In    buffer.Read2[uint8]
	Out   buffer.Write2[[3]int32]
	Limit int16
}

func (k *Branches) Run(i, j int) {
	n := int(k.In.At(i, j))
	if n%11 == 3 {
		return
	}
	total := 0
rows:
	for a := n % 3; a < n%7; a++ {
		for b := range i % 5 {
			switch c := a*b + n; {
			case c%5 == 0:
				continue
			case c%7 == 0:
				continue rows
			case c%13 == 0:
				break rows
			case c%17 == 0:
				return
			case c%2 == 0:
				total += 100
				if total > int(k.Limit) {
					break
				}
				fallthrough
			default:
				total += c
			}
			total++
		}
		total *= 2
	}
	for b := j - 2; b < j+i%3; b++ {
		total += int(k.In.Clamped(i, b))
	}
	steps, peak := collatz(n)
	k.Out.Set(i, j, [3]int32{int32(total), steps, classify(peak)})
}

func collatz(n int) (steps int32, peak int) {
	for ; n > 1; steps++ {
		if peak = max(peak, n); peak > 3000 {
			return -steps, peak
		}
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	return
}

func classify(n int) int32 {
	switch n % 9 {
	default:
		return -1
	case 1, 4, n / 100:
		return 14
	case 7:
	}
	for tries := int32(0); ; tries++ {
		if n /= 3; n == 0 {
			return tries
		}
	}
}

type entry struct {
	key  int16
	seen bool
	pair [2]float32
}

const primes = 6

var (
	smallPrimes = [primes]uint8{2, 3, 5, 7, 11, 13}
	entries     = [...]entry{{key: -4, seen: true}, 2: {7, false, [2]float32{1.0 / 3, -2}}}
	squares     = func() (all [8]float64) {
		for i := range all {
			all[i] = float64(i * i)
		}
		return all
	}()
)

//celerity:kernel
type Arrays struct {
	In      buffer.Read2[[5]uint8]
	Out     buffer.Write2[[2]entry]
	Weights [3]entry
}

func (k *Arrays) Run(i, j int) {
	sorted := k.In.At(i, j)
	for a := 1; a < len(sorted); a++ {
		for b := a; b > 0 && sorted[b] < sorted[b-1]; b-- {
			sorted[b], sorted[b-1] = sorted[b-1], sorted[b]
		}
	}
	for _, v := range sorted {
		sorted[3] += v // the loop has a copy
	}
	var counts [100]int16
	var out [2]entry
	for at, v := range [2]uint8{sorted[1], sorted[3]} {
		counts[v%100] += int16(smallPrimes[v%primes])
		e := &out[v%3%2]
		e.key, e.seen = e.key+counts[v%100]+int16(at), !e.seen
		e.pair[v&1] += k.Weights[v%3].pair[i%2] + float32(squares[v%8])
	}
	if out[0] != out[1] && k.Weights[j%3].seen {
		out[i%2] = entries[k.In.At(i, j)[i%5]%3]
	}
	var sameInAllLanes [7]int16
	sameInAllLanes[i%7] = int16(i)
	out[1].key += sameInAllLanes[j%7]
	k.Out.Set(i, j, out)
}

var (
	losses   = [2][2]float64{{1, 0.5}, {-0.25, 1e-3}}
	conducts = [3]bool{true, false, true}
)

// Materials looks up short arrays, which vectors do by selecting.
//
//celerity:kernel
type Materials struct {
	Kind   buffer.Read2[int8]
	Wide   buffer.Read2[uint64]
	Out    buffer.Write2[float64]
	Speeds [8]float32
	Shifts [5]int8
}

func (k *Materials) Run(i, j int) {
	kind, wide := k.Kind.At(i, j), k.Wide.At(i, j)
	x := float64(k.Speeds[kind&7]+k.Speeds[i&7]) * losses[wide>>63][j&1]
	if kind >= 0 && kind < 5 {
		x += float64(k.Shifts[kind])
	}
	if conducts[min(wide&7, 2)] {
		x = -x
	}
	k.Out.Set(i, j, x)
}

type counter struct{ n int32 }

func (c *counter) next() int32 {
	c.n += 3
	return c.n
}

type tally struct {
	counter
	shapes.Vec[float32]
}

type functor interface{ At(x float32) float32 }

// Helpers has names that C and C++ keep for themselves.
//
//celerity:kernel
type Helpers[F functor] struct {
	In    buffer.Read1[shapes.Vec[float32]]
	Out   buffer.Write1[[5]float32]
	Shape F
}

func (k *Helpers[F]) Run(this int) {
	double := tally{counter{int32(this)}, k.In.At(this)}
	template := double.n + double.next()*double.next()
	unsigned, class := k.Shape.At(double.X), &double.Y
	if this%3 != 0 {
		exchange(&unsigned, class)
		double.Scale(0.5)
	}
	calls := 0
	add := func(x float32) float32 {
		calls++
		return x + unsigned
	}
	var order [3]int
	at := this % 3
	at, order[at] = 2, at+1
	if this%2 == 0 && twice(add, 1) > 0 || twice(k.Shape.At, *class) > 1 {
		calls += 10
	}
	k.Out.Set(this, [...]float32{float32(template), unsigned, double.Dot(double.Vec), float32(calls), float32(order[0] + 2*order[at])})
}

func exchange[T any](a, b *T) { *a, *b = *b, *a }

func twice(f func(float32) float32, x float32) float32 { return f(f(x)) }

// Faulty panics at one item, in the way that How says.
//
//celerity:kernel
type Faulty struct {
	Out     buffer.Write1[int]
	How, At int
}

func (k *Faulty) Run(i int) {
	away := i - k.At
	switch k.How {
	case 0:
		k.Out.Set(i, 1000/away)
	case 1:
		k.Out.Set(i, int(smallPrimes[min(away*away, 3)-1]))
	case 2:
		k.Out.Set(i, 1<<(away*away-1))
	case 3:
		if away == 0 {
			panic("the chosen item")
		}
	case 4:
		for _, p := range smallPrimes[:min(away*away, 3)-1] {
			k.Out.Set(i, int(p))
		}
	}
}
