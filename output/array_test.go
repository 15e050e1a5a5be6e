package output_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/rangemapper"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func columnsOf(b buffer.Any) []output.Column {
	members, _ := output.Members(b)
	return members[0].Columns
}

func spelling(z, y, x int) uint64 { return uint64(z*1e6+y*1e3+x) * 0x9e3779b97f4a7c15 }

type spell[T uint8 | uint16 | uint32 | uint64] struct{ Out buffer.Write3[[2]T] }

func (k *spell[T]) Run(z, y, x int) {
	k.Out.Set(z, y, x, [2]T{T(spelling(z, y, x)), ^T(spelling(z, y, x))})
}

// checkRandomArray compares a random box and choice of columns, on a random grid of ranks, with plain loops.
func checkRandomArray[T uint8 | uint16 | uint32 | uint64](t *testing.T, random *rand.Rand, shape grid.Box) {
	a := output.Array{Offset: 3, Box: shape, Width: binary.Size(T(0)), BigEndian: random.IntN(2) == 0}
	for d := range 3 {
		if lo := random.IntN(shape.Len(d)); random.IntN(3) == 0 {
			a.Box = a.Box.With(d, lo, lo+1+random.IntN(shape.Len(d)-lo))
		}
	}
	choice := [][]int{{0, 1}, {0, 1}, {1}, {1, 0}, {0, 2, 3, 4}}[random.IntN(5)]
	parts := [][]int{{1, 1, 1}, {3, 1, 1}, {1, 2, 2}, {2, 1, 2}}[random.IntN(4)]
	path := filepath.Join(t.TempDir(), "raw")
	must(t, celerity.Run(t.Context(), func(q *celerity.Queue) error {
		var all []output.Column
		for range 2 {
			b := buffer.New3[[2]T](q, shape.Len(0), shape.Len(1), shape.Len(2))
			celerity.For3(q, shape, spell[T]{b.Overwrite(rangemapper.OneToOne())})
			all = append(all, columnsOf(b)...)
		}
		all, a := append(all[:3], output.Column{}, output.Computed(func(item int) uint64 { return uint64(item) })), a
		for _, c := range choice {
			a.Columns = append(a.Columns, all[c])
		}
		output.Save{Path: path, Arrays: []output.Array{a}, Begin: func(f *os.File) (int64, error) { return 2, f.Truncate(5 + a.Size()) }}.Submit(q)
		return nil
	}, celerity.WithRanks(parts[0]*parts[1]*parts[2]), celerity.WithGrid(parts...), celerity.WithBackend("go")))

	var numbers []T
	for item := range a.Box.Count() {
		rows, columns := a.Box.Len(1), a.Box.Len(2)
		v := T(spelling(a.Box.Lo(0)+item/columns/rows, a.Box.Lo(1)+item/columns%rows, a.Box.Lo(2)+item%columns))
		for _, c := range choice {
			numbers = append(numbers, [...]T{v, ^v, v, 0, T(item)}[c])
		}
	}
	want, _ := binary.Append(make([]byte, 5), map[bool]binary.ByteOrder{true: binary.BigEndian, false: binary.LittleEndian}[a.BigEndian], numbers)
	if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("the columns %v of %+v in %v are wrong on the grid %v", choice, a, shape, parts)
	}
}

func TestAnArrayHasTheBytesOfPlainLoopsOnAnyGridOfRanks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 24 {
		shape := grid.Size(1+random.IntN(6), 1+random.IntN(6), 1+random.IntN(9))
		if i%3 == 0 { // more than one piece
			shape = grid.Size(4, 30, 901)
		}
		checkRandomArray[uint8](t, random, shape)
		checkRandomArray[uint16](t, random, shape)
		checkRandomArray[uint32](t, random, shape)
		checkRandomArray[uint64](t, random, shape)
	}
}

func TestAnArrayThatWouldReadOutsideItsBuffersIsRefused(t *testing.T) {
	for want, a := range map[string]output.Array{
		"a width of 1, 2, 4 or 8": {Box: grid.Size(4), Width: 3},
		"has numbers of 4 bytes":  {Box: grid.Size(4), Width: 8},
		"is not a part of":        {Box: grid.Size(5), Width: 4},
		"comes from 10 buffers":   {Box: grid.Size(4), Width: 4},
	} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			for range 10 {
				a.Columns = append(a.Columns, columnsOf(buffer.Zeros1[float32](q, 4))...)
			}
			output.Save{Path: filepath.Join(t.TempDir(), "raw"), Arrays: []output.Array{a}}.Submit(q)
			return nil
		}, celerity.WithRanks(1))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}
