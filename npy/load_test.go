package npy_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/npy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// splits include more ranks than any sample has rows.
var splits = []celeritytest.Split{{Backend: "go"}, {Ranks: 2, Devices: 2}, {Ranks: 3, Backend: "go"}, {Ranks: 9, Backend: "go"}}

// sample returns the path of a file that testdata/make.py wrote with NumPy.
func sample(name string) string { return filepath.Join("testdata", name+".npy") }

type particle struct {
	Live bool
	Pos  [3]float64
	Tag  struct{ ID int16 }
}

func sequence[T any](n int, at func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

// The contents of the samples.
var (
	gridValues    = sequence(35, func(i int) float32 { return float32(i) })
	cubeValues    = sequence(60, func(i int) int32 { return int32(i - 30) })
	cubeRows      = sequence(12, func(i int) [5]int32 { return [5]int32(cubeValues[5*i:]) })
	boolValues    = sequence(7, func(i int) bool { return i%3 == 0 })
	complexValues = sequence(7, func(i int) complex128 { return complex(float64(i), float64(-2*i)) })
	particles     = sequence(6, func(i int) particle {
		x := 1.5 * float64(i)
		return particle{i%2 == 1, [3]float64{x, x + 0.5, x + 1}, struct{ ID int16 }{int16(-i)}}
	})
)

type loader[B any] func(*celerity.Queue, string, ...npy.Option) (B, error)

func checkLoad[T comparable, B buffer.Of[T]](t *testing.T, load loader[B], want []T, names ...string) {
	t.Helper()
	for _, name := range names {
		got := celeritytest.Run(t, func(q *celerity.Queue) ([]T, error) {
			b, err := load(q, sample(name), npy.Finite())
			if err != nil {
				return nil, err
			}
			return celerity.Fence[T](q, b).Wait()
		}, splits...)
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", name, got, want)
		}
	}
}

func TestEveryVersionOrderAndNumberTypeLoadsAsTheCleanFile(t *testing.T) {
	names, _ := filepath.Glob(sample("grid*"))
	if len(names) != 11 {
		t.Fatalf("found the samples %v", names)
	}
	for _, name := range names {
		checkLoad(t, npy.Load2[float32], gridValues, strings.TrimSuffix(filepath.Base(name), ".npy"))
	}
}

func TestEveryKindOfElementLoads(t *testing.T) {
	checkLoad(t, npy.Load3[int32], cubeValues, "cube", "cube-fortran")
	checkLoad(t, npy.Load2[[5]int32], cubeRows, "cube", "cube-fortran")
	checkLoad(t, npy.Load1[bool], boolValues, "bools")
	checkLoad(t, npy.Load1[complex128], complexValues, "complex", "complex-big-c8")
	checkLoad(t, npy.Load1[particle], particles, "particles", "particles-other")
	checkLoad(t, npy.Load1[struct{ Ω float32 }], []struct{ Ω float32 }{{1.5}, {2.5}}, "greek")
	checkLoad(t, npy.Load2[float32], []float32{}, "empty")
}

// refusal returns the error of a load, which must be the same on every rank and
// split, and must leave the run able to go on.
func refusal[B any](t *testing.T, load loader[B], path string, options ...npy.Option) string {
	t.Helper()
	return celeritytest.Run(t, func(q *celerity.Queue) (string, error) {
		_, refused := load(q, path, options...)
		_, err := npy.Load2[float32](q, sample("grid"))
		return fmt.Sprint(refused), err
	}, splits...)
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestAWrongFileGetsOneErrorWithTheCause(t *testing.T) {
	mustContain(t, refusal(t, npy.Load2[float32], "testdata/archive.npz"), "archive.npz: ", "unzip")
	mustContain(t, refusal(t, npy.Load2[float32], "testdata/make.py"), "not a .npy file")
	mustContain(t, refusal(t, npy.Load2[float32], "testdata"), "not a regular file")
	mustContain(t, refusal(t, npy.Load1[float32], sample("objects")), "Python objects")
	mustContain(t, refusal(t, npy.Load1[float32], sample("text")), "holds text")
	mustContain(t, refusal(t, npy.Load2[float32], sample("cube")), "(4, 3, 5)", "2 axes")
	mustContain(t, refusal(t, npy.Load2[[4]int32], sample("cube")), "ending in (4,)")
	mustContain(t, refusal(t, npy.Load3[uint8], sample("cube")), "element [0 0 0]", "is -30, which does not fit uint8")
	mustContain(t, refusal(t, npy.Load1[struct{ Mass float32 }], sample("particles")), "field for Mass")
	mustContain(t, refusal(t, npy.Load1[struct{ Pos [3]int }], sample("particles")), "element [0]", "field Pos that is 0.5")
	mustContain(t, refusal(t, npy.Load1[string], sample("text")), "string is not a number")
}

func TestAFileCutAnywhereIsRefused(t *testing.T) {
	whole, err := os.ReadFile(sample("grid"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for n := 1; n < len(whole); n++ {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(n)), whole[:n], 0o666); err != nil {
			t.Fatal(err)
		}
	}
	celeritytest.Run(t, func(q *celerity.Queue) (bool, error) {
		for n := 1; n < len(whole); n++ {
			_, err := npy.Load2[float32](q, filepath.Join(dir, fmt.Sprint(n)))
			mustContain(t, fmt.Sprint(err), fmt.Sprintf("is cut: it ends at byte %d,", n))
		}
		return true, nil
	}, celeritytest.Split{Ranks: 2, Backend: "go"})
}

func TestFiniteNamesTheFirstNaNOnEverySplit(t *testing.T) {
	values := slices.Clone(gridValues)
	values[3*5+2], values[6*5] = float32(math.NaN()), float32(math.Inf(-1))
	path := filepath.Join(t.TempDir(), "nan.npy")
	got := celeritytest.Run(t, func(q *celerity.Queue) ([]float32, error) {
		npy.Save(q, path, buffer.From2(q, values, 7, 5))
		b, err := npy.Load2[float32](q, path)
		if err != nil {
			return nil, err
		}
		return celerity.Fence(q, b).Wait()
	}, splits...)
	if fmt.Sprint(got) != fmt.Sprint(values) {
		t.Errorf("without Finite the values are %v", got)
	}
	mustContain(t, refusal(t, npy.Load2[float32], path, npy.Finite()), "element [3 2], at byte 196, is NaN")
}

func TestAMissingFileIsErrNotExistOnEveryRank(t *testing.T) {
	missing := celeritytest.Run(t, func(q *celerity.Queue) (bool, error) {
		_, err := npy.Shape(q, sample("absent"))
		return errors.Is(err, fs.ErrNotExist), nil
	}, splits...)
	if !missing {
		t.Error("the error does not match fs.ErrNotExist")
	}
}

func TestADryRunLearnsTheShapeAndWritesNothing(t *testing.T) {
	dir := t.TempDir()
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		b, err := npy.Load2[float32](q, sample("grid"))
		if err != nil {
			return err
		}
		mustContain(t, b.Bounds().String(), "[0,7)×[0,5)")
		npy.Save(q, filepath.Join(dir, "out.npy"), b)
		return nil
	}, celerity.WithDryRun(4))
	if err != nil {
		t.Fatal(err)
	}
	mustHold(t, dir)
}
