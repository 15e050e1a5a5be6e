package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// ulps returns how far got is from want, in units of T's last place at want.
func ulps[T Float](got T, want *big.Float) float64 {
	digits, least, top := 53, -1074, 1024
	if single[T]() {
		digits, least, top = 24, -149, 128
	}
	rounded, _ := want.Float64()
	if got == T(rounded) && math.IsInf(float64(got), 0) {
		return 0
	}
	if math.IsNaN(float64(got)) || math.IsInf(float64(got), 0) || want.IsInf() {
		return math.Inf(1)
	}
	place := least
	if want.Sign() != 0 {
		place = max(min(want.MantExp(nil), top)-digits, least)
	}
	miss := sub(long(float64(got)), want)
	distance, _ := miss.SetMantExp(miss, -place).Float64()
	return math.Abs(distance)
}

// anyFinite draws evenly from the bit patterns of non-zero numbers.
func anyFinite[T Float](r *rand.Rand) T {
	for {
		x := math.Float64frombits(r.Uint64())
		if single[T]() {
			x = float64(math.Float32frombits(r.Uint32()))
		}
		if x != 0 && math.Abs(x) <= math.MaxFloat64 {
			return T(x)
		}
	}
}

func within[T Float](r *rand.Rand, limit float64) T { return T((2*r.Float64() - 1) * limit) }

// anyArgument favours the places where the functions are hardest.
func anyArgument[T Float](r *rand.Rand) T {
	switch r.IntN(8) {
	case 0:
		return anyFinite[T](r)
	case 1:
		return 1 + within[T](r, math.Ldexp(1, -r.IntN(50)))
	case 2:
		return T(float64(1+r.Int64N(1<<r.IntN(40))) * (math.Pi / 2))
	case 3:
		return within[T](r, choose(single[T](), 110.0, 750))
	case 4:
		return within[T](r, 8)
	}
	return within[T](r, 1)
}

type unary[T Float] struct {
	name      string
	f         func(T) T
	reference func(*big.Float) *big.Float
	standard  func(float64) float64
}

func unaries[T Float]() []unary[T] {
	return []unary[T]{
		{"Exp", Exp[T], refExp, math.Exp}, {"Log", Log[T], refLog, math.Log}, {"Tanh", Tanh[T], refTanh, math.Tanh},
		{"Sin", Sin[T], refSin, math.Sin}, {"Cos", Cos[T], refCos, math.Cos}, {"Tan", Tan[T], refTan, math.Tan},
		{"Atan", Atan[T], refAtan, math.Atan}, {"Asin", Asin[T], refAsin, math.Asin}, {"Acos", Acos[T], refAcos, math.Acos},
		{"Sqrt", Sqrt[T], root, math.Sqrt},
		{"InvSqrt", InvSqrt[T], func(x *big.Float) *big.Float { return quo(long(1), root(x)) },
			func(x float64) float64 { return 1 / math.Sqrt(x) }},
	}
}

func bothTypes(t *testing.T, narrow, wide func(*testing.T)) {
	t.Run("float32", narrow)
	t.Run("float64", wide)
}

func TestFunctionsOfOneArgumentAreWithinTwoUlps(t *testing.T) {
	bothTypes(t, testUnaries[float32], testUnaries[float64])
}

func testUnaries[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, u := range unaries[T]() {
		worst := 0.0
		for range testenv.Size(600, 6000, 40_000) {
			x := anyArgument[T](r)
			if x == 1 || math.IsNaN(u.standard(float64(x))) {
				continue
			}
			miss := ulps(u.f(x), u.reference(long(float64(x))))
			if miss > 2 {
				t.Fatalf("%s(%x) = %x is off by %.2f ulps", u.name, x, u.f(x), miss)
			}
			worst = max(worst, miss)
		}
		t.Logf("%s: %.2f ulps", u.name, worst)
	}
}

func TestFloat32FunctionsAreWithinTwoUlpsAcrossAllBitPatterns(t *testing.T) {
	for _, u := range unaries[float32]() {
		worst := 0.0
		for bits := 1; bits < 1<<32; bits += testenv.Size(40_009, 1499, 211) {
			x := math.Float32frombits(uint32(bits))
			got, want := u.f(x), u.standard(float64(x))
			if got == float32(want) || math.IsNaN(want) && math.IsNaN(float64(got)) {
				continue
			}
			_, exponent := math.Frexp(want)
			miss := math.Ldexp(math.Abs(float64(got)-want), -max(exponent-24, -149))
			if !(miss <= 2) {
				t.Fatalf("%s(%x) = %x, want %x", u.name, x, got, want)
			}
			worst = max(worst, miss)
		}
		t.Logf("%s: %.2f ulps", u.name, worst)
	}
}

func TestTheFloatNearestToAMultipleOfHalfPiKeepsItsDigits(t *testing.T) {
	x := math.Ldexp(6381956970095103, 797)
	if miss := max(ulps(Cos(x), refCos(long(x))), ulps(Tan(x), refTan(long(x)))); miss > 2 {
		t.Errorf("off by %g ulps", miss)
	}
}

func TestPowAndAtan2AreWithinTwoUlps(t *testing.T) {
	bothTypes(t, testBinaries[float32], testBinaries[float64])
}

func testBinaries[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var worstPow, worstAtan2 float64
	for range testenv.Size(1000, 15_000, 100_000) {
		x, y := anyArgument[T](r), anyArgument[T](r)
		worstAtan2 = max(worstAtan2, ulps(Atan2(y, x), refAtan2(long(float64(y)), long(float64(x)))))
		x = Abs(x)
		if x == 1 {
			continue
		}
		if r.IntN(4) != 0 { // a result anywhere in T's range
			y = T(within[float64](r, choose(single[T](), 110.0, 750)) / math.Log(float64(x)))
		}
		worstPow = max(worstPow, ulps(Pow(x, y), refPow(long(float64(x)), long(float64(y)))))
		if max(worstPow, worstAtan2) > 2 {
			t.Fatalf("at %x, %x: Pow is off by %.2f ulps, Atan2 by %.2f", x, y, worstPow, worstAtan2)
		}
	}
	t.Logf("Pow: %.2f ulps, Atan2: %.2f ulps", worstPow, worstAtan2)
}

func TestSpecialValuesAreTreatedAsPackageMathTreatsThem(t *testing.T) {
	bothTypes(t, testSpecials[float32], testSpecials[float64])
}

func testSpecials[T Float](t *testing.T) {
	values := []float64{math.NaN()}
	for _, x := range []float64{0, 0x1p-149, 0.5, 1, 2, 3, 2.5, 0x1p24 - 1, 0x1p127, math.Inf(1)} {
		values = append(values, x, -x)
	}
	agree := func(got T, exact float64) bool {
		want := T(exact)
		if math.IsNaN(exact) {
			return math.IsNaN(float64(got))
		}
		close := Abs(want) < infinity[T]() && Abs(got-want) < 1e-6*Abs(want)
		return (got == want || close) && math.Signbit(float64(got)) == math.Signbit(exact)
	}
	functions := append(unaries[T](), unary[T]{"Abs", Abs[T], nil, math.Abs}, unary[T]{"Floor", Floor[T], nil, math.Floor})
	for _, x := range values {
		for _, u := range functions {
			if got := u.f(T(x)); !agree(got, u.standard(x)) {
				t.Errorf("%s(%g) = %g, want %g", u.name, x, got, u.standard(x))
			}
		}
		for _, y := range values {
			if got := Pow(T(x), T(y)); !agree(got, math.Pow(x, y)) {
				t.Errorf("Pow(%g, %g) = %g, want %g", x, y, got, math.Pow(x, y))
			}
			if got := Atan2(T(x), T(y)); !agree(got, math.Atan2(x, y)) {
				t.Errorf("Atan2(%g, %g) = %g, want %g", x, y, got, math.Atan2(x, y))
			}
		}
	}
}

func TestGoFusesNothingOnAProcessorWhereItCould(t *testing.T) {
	if !testenv.Long {
		t.Skip("builds the standard library for arm64; set CELERITY_TEST_LONG=1")
	}
	build := exec.Command("go", "test", "-c", "-o", os.DevNull, "-gcflags=-S", ".")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil || !regexp.MustCompile(`exact\.go:\d+\)\s+FMUL`).Match(listing) {
		t.Fatalf("no listing (%v): %.2000s", err, listing)
	}
	fused := regexp.MustCompile(`kernel/[a-z]+\.go:\d+\)\s+FN?M(ADD|SUB)`)
	if found := fused.FindAll(listing, 5); found != nil {
		t.Errorf("fused: %q", found)
	}
}
