package tune

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

const (
	cellWidth, cellHeight = vg.Length(21), vg.Length(13)
	labelWidth, line      = vg.Length(44), vg.Length(13)
)

// Paul Tol's light colours, which keep black text legible and which the
// colour-blind can tell apart. A schedule has the same one in every picture.
var colours = []color.RGBA{
	{221, 221, 221, 255}, {238, 221, 136, 255}, {119, 170, 221, 255}, {153, 221, 255, 255}, {255, 170, 187, 255},
	{68, 187, 153, 255}, {238, 136, 102, 255}, {187, 204, 51, 255}, {170, 170, 0, 255},
}

// A heatMap has a panel for each collective, with ranks across and sizes up.
type heatMap struct {
	draw.Canvas
	counts, sizes []int
	winners       []collective.Algorithm
	palette       []collective.Algorithm // in the order of colours
}

// picture shows each problem's winner as a colour, and its gain over a flat ring as a number.
func picture(timings []Timing, origin collective.Origin) ([]byte, error) {
	m := heatMap{palette: slices.Clone(collective.Algorithms)}
	for _, t := range timings {
		m.counts, m.sizes, m.winners = with(m.counts, len(t.Problem.Nodes)), with(m.sizes, t.Problem.Bytes), with(m.winners, t.Winner())
		if !slices.Contains(m.palette, t.Winner()) {
			m.palette = append(m.palette, t.Winner())
		}
	}
	panel := max(cellWidth*vg.Length(len(m.counts)), 8*line) + line
	width, height := labelWidth+panel*vg.Length(len(Kinds)), cellHeight*vg.Length(len(m.sizes))+8*line
	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(200))
	m.Canvas = draw.New(image)

	m.write(width/2, height-line, 10, draw.XCenter, "The fastest candidate, and its gain over a flat ring: "+origin.String())
	for row, size := range m.sizes {
		m.write(labelWidth-4, 4*line+cellHeight*(vg.Length(row)+0.5), 8, draw.XRight, sizeLabel(size))
	}
	for i, kind := range Kinds {
		m.drawPanel(labelWidth+panel*vg.Length(i), (panel-line)/vg.Length(len(m.counts)), kind, timings)
	}
	m.drawLegend()
	var png bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(&png)
	return png.Bytes(), err
}

func with[T int | collective.Algorithm](sorted []T, v T) []T {
	if i, found := slices.BinarySearch(sorted, v); !found {
		return slices.Insert(sorted, i, v)
	}
	return sorted
}

func (m *heatMap) drawPanel(left, cell vg.Length, kind collective.Kind, timings []Timing) {
	const bottom = 4 * line
	middle := left + cell*vg.Length(len(m.counts))/2
	m.write(middle, bottom+cellHeight*vg.Length(len(m.sizes))+line*0.7, 9, draw.XCenter, kind.String())
	m.write(middle, bottom-1.5*line, 8, draw.XCenter, "ranks")
	for column, count := range m.counts {
		m.write(left+cell*(vg.Length(column)+0.5), bottom-line/2, 7.5, draw.XCenter, strconv.Itoa(count))
	}
	for _, t := range timings {
		if t.Problem.Kind == kind {
			x := left + cell*vg.Length(slices.Index(m.counts, len(t.Problem.Nodes)))
			y := bottom + cellHeight*vg.Length(slices.Index(m.sizes, t.Problem.Bytes))
			m.fill(x+0.3, y+0.3, cell-0.6, cellHeight-0.6, t.Winner())
			digits := 1
			if t.Gain() >= 9.95 {
				digits = 0
			}
			m.write(x+cell/2, y+cellHeight/2, 7.5, draw.XCenter, strconv.FormatFloat(t.Gain(), 'f', digits, 64))
		}
	}
}

func (m *heatMap) drawLegend() {
	x := labelWidth
	for _, a := range m.winners {
		m.fill(x, line*0.6, line, line*0.8, a)
		m.write(x+line+3, line, 8, draw.XLeft, string(a))
		x += 2*line + lettering(8, draw.XLeft).Width(string(a))
	}
}

func (m *heatMap) fill(x, y, width, height vg.Length, a collective.Algorithm) {
	corners := []vg.Point{{X: x, Y: y}, {X: x + width, Y: y}, {X: x + width, Y: y + height}, {X: x, Y: y + height}}
	m.FillPolygon(colours[slices.Index(m.palette, a)%len(colours)], corners)
}

func (m *heatMap) write(x, y, size vg.Length, align text.XAlignment, words string) {
	m.FillText(lettering(size, align), vg.Point{X: x, Y: y}, words)
}

func lettering(size vg.Length, align text.XAlignment) text.Style {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	return text.Style{Color: color.Black, Font: face, Handler: plot.DefaultTextHandler, XAlign: align, YAlign: draw.YCenter}
}

func sizeLabel(bytes int) string {
	unit := min(int(math.Log2(float64(bytes)))/10, 3)
	return fmt.Sprintf("%.4g %s", float64(bytes)/float64(int(1)<<(10*unit)), [...]string{"B", "KiB", "MiB", "GiB"}[unit])
}
