package sparse_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/mesh"
	"github.com/celerity-go/celerity/sparse"
)

func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		entries := buffer.From1(q, []sparse.Entry[float64]{{1, 2, 10}, {0, 0, 1}, {0, 1, 2}})
		a, err := sparse.FromTriplets(q, sparse.Triplets[float64]{Rows: 2, Columns: 3, Entries: entries})
		if err != nil {
			return err
		}
		x, y := mesh.FieldFrom(q, a.Columns, buffer.From1(q, []float64{1, 2, 3})), mesh.NewField[float64](q, a.Rows)
		a.Multiply(q, y, x)
		values, err := celerity.Fence(q, y).Wait()
		fmt.Println(values)
		return err
	}, celerity.WithBackend("go"))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [5 30]
}

var splits = []celeritytest.Split{{Backend: "go"}, {Ranks: 3, Devices: 2, Backend: "go"}}

func TestAProductHasTheBitsOfTheDenseOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{40, 40, 300}, {3, 50, 60}, {30, 2, 25}, {4, 4, 0}} {
		rows, columns := size[0], size[1]
		entries, dense, x := make([]sparse.Entry[float32], size[2]), make([]float32, rows*columns), make([]float32, columns)
		for i := range entries {
			entries[i] = sparse.Entry[float32]{Row: r.Int32N(int32(rows)), Column: r.Int32N(int32(columns)), Value: r.Float32()}
			dense[int(entries[i].Row)*columns+int(entries[i].Column)] += entries[i].Value
		}
		want := make([]float32, rows)
		for j := range x {
			x[j] = r.Float32()
			for i := range want {
				want[i] += float32(dense[i*columns+j] * x[j])
			}
		}
		got := celeritytest.Run(t, func(q *celerity.Queue) ([]float32, error) {
			a, err := sparse.FromTriplets(q, sparse.Triplets[float32]{Rows: rows, Columns: columns, Entries: buffer.From1(q, entries)})
			if err != nil {
				return nil, err
			}
			defer a.Free()
			y := mesh.NewField[float32](q, a.Rows)
			a.Multiply(q, y, mesh.FieldFrom(q, a.Columns, buffer.From1(q, x)))
			return celerity.Fence(q, y).Wait()
		}, splits...)
		if !slices.Equal(got, want) {
			t.Errorf("the product of %v is %v, want %v", size, got, want)
		}
	}
}

func TestAnErrorIsTheSameOnAnySplit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.mtx")
	if err := os.WriteFile(path, []byte("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n2 1 1e300\n1 2 1e200\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) ([]string, error) {
		matrix := func(columns int, entries ...sparse.Entry[float64]) sparse.Triplets[float64] {
			return sparse.Triplets[float64]{Rows: 3, Columns: columns, Entries: buffer.From1(q, entries).Named("e")}
		}
		type e = sparse.Entry[float64]
		_, outside := sparse.FromTriplets(q, matrix(2, e{0, 0, 1}, e{2, 2, 1}, e{-1, 0, 1}))
		_, narrow := sparse.Load[float32](q, path)
		loaded, err := sparse.Load[float64](q, path)
		var texts []string
		for _, err := range []error{
			outside, narrow, loaded.CheckSymmetric(q), matrix(2).CheckSymmetric(q), matrix(3, e{2, 1, 1}).CheckSymmetric(q),
			matrix(3, e{0, 1, 0.1}, e{0, 1, 0.2}, e{1, 0, 0.3}, e{2, 0, 0}).CheckSymmetric(q),
		} {
			texts = append(texts, fmt.Sprint(err))
		}
		return texts, err
	}, splits...)
	for i, want := range []string{
		`entry 1 of buffer "e" is in row 2 and column 2`, "the value 1e+300 in row 2 and column 1 is too large for float32",
		"the entry (1, 2) is 1e+200 and (2, 1) is 1e+300", "not square", "the entry (2, 3) is 0 and (3, 2) is 1", "<nil>",
	} {
		if !strings.Contains(got[i], want) {
			t.Errorf("got %q, want %q", got[i], want)
		}
	}
}
