package picture_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/picture"
)

// The field's top left corner is at (left, top) in a picture.
const left, top = 10, 24

var (
	grey    = picture.Palette(color.Black, color.White)
	magenta = color.RGBA{0xff, 0, 0xff, 0xff}
)

// drawn returns the PNG that a program saves, which must have the same bytes on any split and backend.
func drawn(t *testing.T, save func(q *celerity.Queue, path string), splits ...celeritytest.Split) image.Image {
	t.Helper()
	if splits == nil {
		splits = []celeritytest.Split{{}, {Ranks: 3, Devices: 2, Options: []celerity.Option{celerity.WithGrid(3, 2)}}}
	}
	path := filepath.Join(t.TempDir(), "u.png")
	content := celeritytest.Run(t, func(q *celerity.Queue) ([]byte, error) {
		save(q, path)
		if err := q.Barrier(); err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}, splits...)
	p, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func plane[T buffer.Number](q *celerity.Queue, rows, columns int, at func(y, x int) T) buffer.Buffer2[T] {
	values := make([]T, rows*columns)
	for i := range values {
		values[i] = at(i/columns, i%columns)
	}
	return buffer.From2(q, values, rows, columns)
}

// wantShade checks the brightness of a pixel of the field, from 0 to 1.
func wantShade(t *testing.T, p image.Image, x, y int, want float64) {
	t.Helper()
	r, g, _, _ := p.At(left+x, top+y).RGBA()
	if got := float64(r) / 0xffff; r != g || math.Abs(got-want) > 0.008 {
		t.Fatalf("the pixel (%d, %d) is %v, and should have the brightness %.3f", x, y, p.At(left+x, top+y), want)
	}
}

func TestAPixelShowsTheMeanOfItsCellsWithRowZeroAtTheBottom(t *testing.T) {
	// The picture has 512 × 64 pixels, and so blocks of 4 columns and 2 rows. The last have fewer.
	const rows, columns = 127, 2047
	at := func(y, x int) float32 { return float32((y*y*31 + x*x*17 + x*y) % 101) }
	p := drawn(t, func(q *celerity.Queue, path string) { picture.Save(q, path, plane(q, rows, columns, at), grey) })
	for pixel := range 512 * 64 {
		x, y := pixel%512, pixel/512
		sum, cells := 0.0, 0.0
		for cell := range 8 {
			if i, j := 2*y+cell/4, 4*x+cell%4; i < rows && j < columns {
				sum, cells = sum+float64(at(i, j)), cells+1
			}
		}
		wantShade(t, p, x, 63-y, sum/cells/100)
	}
}

func TestASliceAcrossEachAxisShowsTheOtherTwoInOrder(t *testing.T) {
	for across, want := range [][4]float64{{4, 5, 6, 7}, {2, 3, 6, 7}, {1, 3, 5, 7}} {
		p := drawn(t, func(q *celerity.Queue, path string) {
			values := make([]float64, 4*4*4)
			for i := range values {
				values[i] = float64(4*(i/16) + 2*(i/4%4) + i%4 - 7) // 0 to 7 inside
			}
			u := buffer.From3(q, values, 4, 4, 4)
			picture.Save(q, path, u, grey, picture.Slice(across, 2), picture.Within(u.Bounds().Grow(-1)), picture.Range(1, 6))
		})
		for i, value := range want {
			wantShade(t, p, 100+300*(i%2), 400-300*(i/2), min((value-1)/5, 1))
		}
	}
}

func TestOddValuesLeaveTheRestOfThePictureRight(t *testing.T) {
	nan, inf, huge := math.NaN(), math.Inf(1), math.MaxFloat64
	for _, c := range []struct{ values, want [4]float64 }{
		{[4]float64{1, nan, -inf, 3}, [4]float64{0, nan, nan, 1}},
		{[4]float64{7, 7, 7, inf}, [4]float64{0.5, 0.5, 0.5, nan}},
		{[4]float64{nan, nan, inf, nan}, [4]float64{nan, nan, nan, nan}},
		{[4]float64{-huge, 0, huge / 2, huge}, [4]float64{0, 0.5, 0.75, 1}},
		{[4]float64{1e9, 1e9 + 1, 1e9 + 2, 1e9 + 4}, [4]float64{0, 0.25, 0.5, 1}},
		{[4]float64{0, 1e-320, 2e-320, 4e-320}, [4]float64{0, 0.25, 0.5, 1}},
	} {
		p := drawn(t, func(q *celerity.Queue, path string) { picture.Save(q, path, buffer.From2(q, c.values[:], 1, 4), grey) })
		for i, want := range c.want {
			if !math.IsNaN(want) {
				wantShade(t, p, 128*i+64, 60, want)
			} else if got := p.At(left+128*i+64, top+60); got != magenta {
				t.Errorf("cell %d of %v has the colour %v", i, c.values, got)
			}
		}
	}
}

func TestOneBadCellShowsInALongThinField(t *testing.T) {
	for _, shape := range [][2]int{{1, 5003}, {5003, 1}, {1, 1}} {
		p := drawn(t, func(q *celerity.Queue, path string) {
			picture.Save(q, path, plane(q, shape[0], shape[1], func(y, x int) float32 { return 1 / float32(shape[0]+shape[1]-2-y-x) }))
		})
		if right := min(64*shape[1], 512) - 1; p.At(left+right, top) != magenta || (p.At(left, top+63) == magenta) != (shape == [2]int{1, 1}) {
			t.Errorf("the last cell of %v is not the one that is marked", shape)
		}
	}
}

func TestIntegersAreDrawnToo(t *testing.T) {
	p := drawn(t, func(q *celerity.Queue, path string) {
		picture.Save(q, path, buffer.From2(q, []int8{-100, 0, 100}, 1, 3), grey)
	}, celeritytest.Split{Ranks: 2, Backend: "go"})
	for i := range 3 {
		wantShade(t, p, 170*i+80, 9, float64(i)/2)
	}
}

func TestAMistakeIsAnErrorThatNamesTheCauseAndTheLine(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		want, name string
		shape      []int
		option     picture.Option
	}{
		{"ends in .png or .gif", "u.jpg", []int{2, 2}, grey},
		{"two or three dimensions", "u.png", []int{2}, grey},
		{"has not been made", "u.png", nil, grey},
		{"no cells in", "u.png", []int{0, 2}, grey},
		{"too many cells", "u.png", []int{1 << 23, 1 << 23}, grey},
		{"got 1 and 1", "u.png", []int{2, 2}, picture.Range(1, 1)},
		{"got 0 and +Inf", "u.png", []int{2, 2}, picture.Range(0, math.Inf(1))},
		{"two colours or more", "u.png", []int{2, 2}, picture.Palette(color.Black)},
		{"needs a 3D field", "u.png", []int{2, 2}, picture.Slice(0, 0)},
		{"slice 2 of axis 1 is outside", "u.gif", []int{2, 2, 2}, picture.Slice(1, 2)},
		{"not a part of the field", "u.png", []int{2, 2}, picture.Within(grid.Size(3, 2))},
		{"no such file", "missing/u.png", []int{2, 2}, grey},
	} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			var field buffer.Of[float32] = buffer.Buffer2[float32]{}
			switch n := c.shape; len(n) {
			case 1:
				field = buffer.Zeros1[float32](q, n[0])
			case 2:
				field = buffer.Zeros2[float32](q, n[0], n[1])
			case 3:
				field = buffer.Zeros3[float32](q, n[0], n[1], n[2])
			}
			picture.Save(q, filepath.Join(dir, c.name), field, c.option)
			return nil
		}, celerity.WithRanks(2), celerity.WithBackend("go"))
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || !strings.Contains(text, "picture_test.go:") {
			t.Errorf("want an error that says %q, got %v", c.want, err)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("the mistakes left %v", files)
	}
}
