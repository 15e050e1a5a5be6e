package main

import (
	"image"
	"io"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/movie"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

const (
	thumbnailSide = 256 // at most this many samples a side travel to rank 0
	pictureSide   = 400 // pixels
)

var water = movie.Ramp(0x02041a, 0x0a2463, 0x1268b3, 0x27b5cf, 0xb5f0dc, 0xfff3b0)

// A film collects thumbnails of the field on rank 0 while the run goes on.
// A nil *film collects nothing.
type film struct {
	block     int // a sample is the mean of block×block cells
	thumbnail buffer.Buffer2[float32]
	frames    []heights
}

func newFilm(q *celerity.Queue, cells grid.Box) *film {
	block := (max(cells.Len(0), cells.Len(1))-1)/thumbnailSide + 1
	rows, columns := (cells.Len(0)-1)/block+1, (cells.Len(1)-1)/block+1
	return &film{block: block, thumbnail: buffer.New2[float32](q, rows, columns).Named("thumbnail")}
}

// record takes a frame of u, if one is due after done of the run's steps.
func (f *film) record(q *celerity.Queue, u buffer.Buffer2[float32], done, steps int) {
	if f != nil && (done%movie.Every(steps) == 0 || done == steps) {
		f.shrink(q, u)
		celerity.HostOnce(q, keepFrame{Thumbnail: f.thumbnail.Read(rangemapper.All()), Film: f})
	}
}

func (f *film) shrink(q *celerity.Queue, u buffer.Buffer2[float32]) {
	if f == nil {
		return
	}
	blocks := rangemapper.Axes(rangemapper.Along(0).Scale(f.block, 1), rangemapper.Along(1).Scale(f.block, 1))
	celerity.For2(q, f.thumbnail.Bounds(), average{U: u.Read(blocks), Mean: f.thumbnail.Write(rangemapper.OneToOne()), Block: f.block})
}

//celerity:kernel
type average struct {
	U     buffer.Read2[float32]
	Mean  buffer.Write2[float32]
	Block int
}

func (k *average) Run(y, x int) {
	var sum float32
	for i := range k.Block {
		for j := range k.Block {
			sum += k.U.Clamped(y*k.Block+i, x*k.Block+j)
		}
	}
	k.Mean.Set(y, x, sum/float32(k.Block*k.Block))
}

type keepFrame struct {
	Thumbnail buffer.Read2[float32]
	Film      *film
}

func (t *keepFrame) Run(*celerity.Host) error {
	h := heights{rows: t.Thumbnail.Len(0), columns: t.Thumbnail.Len(1)}
	for y := range h.rows {
		h.samples = append(h.samples, t.Thumbnail.Row(y, 0, h.columns)...)
	}
	t.Film.frames = append(t.Film.frames, h)
	return nil
}

func (f *film) encode(w io.Writer) error {
	pictures := make([]*image.Paletted, len(f.frames))
	var exposure float32
	for i, h := range f.frames {
		// Waves flatten as they spread. Follow them slowly, so that the picture does not flicker.
		exposure = max(h.amplitude(), 0.93*exposure)
		pictures[i] = h.draw(exposure)
	}
	return movie.Encode(w, pictures)
}

type heights struct {
	rows, columns int
	samples       []float32
}

func (h heights) mean() float32 {
	sum := 0.0
	for _, v := range h.samples {
		sum += float64(v)
	}
	return float32(sum / float64(len(h.samples)))
}

func (h heights) amplitude() (greatest float32) {
	mean := h.mean()
	for _, v := range h.samples {
		greatest = max(greatest, v-mean, mean-v)
	}
	return greatest
}

// at interpolates between samples.
func (h heights) at(y, x float32) float32 {
	y, x = min(max(y, 0), float32(h.rows-1)), min(max(x, 0), float32(h.columns-1))
	top, left := int(y), int(x)
	along := func(row int) float32 {
		a, b := h.samples[row*h.columns+left], h.samples[row*h.columns+min(left+1, h.columns-1)]
		return a + (b-a)*(x-float32(left))
	}
	above := along(top)
	return above + (along(min(top+1, h.rows-1))-above)*(y-float32(top))
}

// draw shows crests bright and troughs dark, with contour lines.
func (h heights) draw(exposure float32) *image.Paletted {
	longest := max(h.rows, h.columns)
	width, height := max(h.columns*pictureSide/longest, 1), max(h.rows*pictureSide/longest, 1)
	picture := image.NewPaletted(image.Rect(0, 0, width, height), water)
	pixel, mean := float32(longest)/pictureSide, h.mean()
	if exposure == 0 {
		exposure = 1
	}
	for py := range height {
		for px := range width {
			y, x := (float32(py)+0.5)*pixel-0.5, (float32(px)+0.5)*pixel-0.5
			here := h.at(y, x)
			level := (here - mean) / exposure
			line := contour(level, (h.at(y+pixel, x)-here)/exposure, (h.at(y, x+pixel)-here)/exposure)
			picture.Pix[py*picture.Stride+px] = movie.Shade(0.44 + 0.46*level + 0.16*line)
		}
	}
	return picture
}

// contour returns how much of a pixel a contour line covers, given the level
// there and how it changes to the next pixel down and across.
func contour(level, down, across float32) float32 {
	const spacing = 0.125
	slope := math.Hypot(float64(down), float64(across))
	gap := math.Abs(float64(level) - spacing*(math.Floor(float64(level)/spacing)+0.5))
	if gap >= slope {
		return 0
	}
	return float32(1 - gap/slope)
}
