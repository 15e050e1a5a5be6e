package subsettest

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"github.com/celerity-go/celerity/internal/test/subset"
	"github.com/celerity-go/celerity/internal/test/subset/shapes"
)

func cases(t *testing.T) []testCase {
	plain, tame, wide := testCase{reach: anywhere}, testCase{reach: anywhere, tame: true}, testCase{reach: anywhere, wide: true}
	stencil := testCase{reach: 1, tame: true}
	var arrays subset.Arrays
	tame.data().Fill(reflect.ValueOf(&arrays.Weights).Elem(), rand.New(rand.NewPCG(1, 2)))
	all := []testCase{
		of(t, subset.IntegersInt8{}, plain), of(t, subset.IntegersUint16{}, plain),
		of(t, subset.IntegersInt32{}, plain), of(t, subset.IntegersUint32{}, plain),
		of(t, subset.IntegersInt{}, plain), of(t, subset.IntegersUint64{}, plain),
		of(t, subset.FloatsFloat32{}, plain), of(t, subset.FloatsFloat64{}, plain), of(t, subset.Bits{}, plain),
		of(t, subset.ElementaryFloat32{}, plain), of(t, subset.ElementaryFloat64{}, plain), of(t, subset.Exp{}, plain), of(t, subset.Calls{}, plain),

		of(t, subset.Branches{Limit: 300}, testCase{reach: 2}), of(t, arrays, testCase{tame: true}),
		of(t, subset.Materials{Speeds: [8]float32{1, 2, 3, 5, 7, 11, 13, 17}, Shifts: [5]int8{-100, 3, -1, 50, 9}}, plain),
		of(t, subset.HelpersRamp{Shape: shapes.Ramp{Slope: 1.5, Knots: [3]float32{-2, 0, 1}}}, tame),
		of(t, subset.Faulty{How: 0, At: -5}, plain), of(t, subset.Faulty{How: 1, At: -1}, plain), of(t, subset.Faulty{How: 2, At: 1531}, plain),

		of(t, subset.Clamped{}, stencil), of(t, subset.Wrapped{}, stencil), of(t, subset.Cube{}, stencil), of(t, subset.Lattice{}, stencil),
		of(t, subset.Fringes{}, testCase{reach: 3}),
		of(t, subset.ByHand{Period: 23}, stencil), of(t, subset.ByHand{Period: -7}, plain), of(t, subset.Levels{}, plain),
		of(t, subset.Blur{Radius: 2}, testCase{reach: 2}), of(t, subset.Reshape{}, plain), of(t, subset.Ends{Times: 2}, testCase{hollow: true}),
		of(t, subset.RedBlack{}, testCase{reach: 1, aliased: true}), of(t, subset.Sparse{}, tame), of(t, subset.Product{}, tame),
		of(t, subset.Rebin{}, plain), of(t, subset.Copies{}, testCase{reach: anywhere, aliased: true}), of(t, subset.Crowd{}, plain),
		of(t, subset.PairsFloat32{}, tame), of(t, subset.PairsFloat64{}, tame),
		of(t, subset.FastPairsFloat32{}, testCase{reach: anywhere, tame: true, tolerance: 1e-5}),
		of(t, subset.FastPairsFloat64{}, testCase{reach: anywhere, tame: true, tolerance: 1e-13}),

		of(t, subset.Histogram{}, plain), of(t, subset.Counts{}, plain),
	}
	for _, data := range []testCase{plain, tame, wide} {
		all = append(all, of(t, subset.SumFloat32{}, data), of(t, subset.SumFloat64{}, data), of(t, subset.SumComplex128{}, data),
			of(t, subset.Reductions{}, data), of(t, subset.Tally{Scale: 1}, data))
	}
	// Terms go to each slot of a window in turn, to both sides of a place's edge, and to the least and the greatest places.
	for _, scale := range []float64{0x1p38, 0x1p76, 0x1p14, 0x1p-1050, 0x1p-960, 0x1p960, 0x1p1020} {
		all = append(all, of(t, subset.Tally{Scale: scale}, tame))
	}
	for how, fault := range []string{"divide by zero", "index out of range", "negative shift", "the chosen item", "slice bounds out of range"} {
		all = append(all, of(t, subset.Faulty{How: how, At: 21}, testCase{reach: anywhere, fault: fault}))
	}
	if runtime.GOARCH == "amd64" { // elsewhere Go fuses complex products, and saturates
		all = append(all, of(t, subset.ComplexComplex64{}, plain), of(t, subset.ComplexComplex128{}, plain), of(t, subset.Overflow{}, plain))
	}
	return all
}
