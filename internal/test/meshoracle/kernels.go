package meshoracle

//go:generate go tool celerity gen

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/mesh"
)

// term gives numbers of both signs and of very different sizes, so that their sum depends on its order.
func term(x float64, salt int) float64 {
	return float64((x - math.Floor(x) - 0.4) * float64(int64(1)<<(salt*7%23)))
}

// A stir touches only its own element.
//
//celerity:kernel
type stir struct {
	From   mesh.Read[float64]
	To     mesh.ReadWrite[float64]
	Scalar buffer.Read0[float64]
}

func (k *stir) Run(e mesh.Element) {
	k.To.Set(e, term(k.From.At(e)+k.To.At(e)/3+k.Scalar.At()/7, e.Index()))
}

// A pull gathers through a map, lists and weights, and sets only some elements.
//
//celerity:kernel
type pull struct {
	Fixed   mesh.Gather[float64]
	Listed  mesh.ListGather[float64]
	Product mesh.Product[float64]
	To      mesh.Write[float64]
	Total   buffer.Sum[float64]
}

func (k *pull) Run(e mesh.Element) {
	sum := k.Product.At(e)
	for j := range k.Fixed.Len(e) {
		sum += term(k.Fixed.At(e, j), j)
	}
	for j := range k.Listed.Len(e) {
		sum += term(k.Listed.At(e, j), j+1)
	}
	if k.Total.Add(sum); e.Index()%5 != 0 {
		k.To.Set(e, sum)
	}
}

// A push adds at most once for each entry, and so adds directly. It has effects that its halo must not repeat.
//
//celerity:kernel
type push struct {
	Own   mesh.ReadWrite[float64]
	From  mesh.Gather[float64]
	To    mesh.Scatter[float64]
	Total buffer.Sum[float64]
}

func (k *push) Run(e mesh.Element) {
	x := k.Own.At(e)
	for j := range k.From.Len(e) {
		x += term(k.From.At(e, j), j)
	}
	for j := range k.To.Len(e) {
		if (e.Index()+j)%7 != 0 {
			k.To.Add(e, j, term(x, e.Index()+j))
		}
	}
	k.Own.Set(e, x/3)
	k.Total.Add(x)
}

// A spray adds several times for each entry, backwards, and through two maps.
//
//celerity:kernel
type spray struct {
	From   mesh.ListGather[float64]
	Fixed  mesh.Scatter[float64]
	Listed mesh.ListScatter[float64]
}

func (k *spray) Run(e mesh.Element) {
	x := float64(e.Index()) / 7
	for j := range k.From.Len(e) {
		x += term(k.From.At(e, j), j)
	}
	for turn := range 2 {
		for j := k.Fixed.Len(e) - 1; j >= 0; j-- {
			k.Fixed.Add(e, j, term(x, turn+j))
		}
		for j := range k.Listed.Len(e) {
			k.Listed.Add(e, j, term(x, turn+2*j))
		}
	}
}
