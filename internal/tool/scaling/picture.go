package scaling

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// The picture is as wide as the two columns of a paper.
const (
	width, panelHeight = 7.2 * vg.Inch, 2.7 * vg.Inch
	dotsPerInch        = 300
	margin, lineHeight = vg.Length(8), vg.Length(13)
	sampleWidth        = vg.Length(22) // of a line in the legend
)

// Okabe and Ito's colours, which the colour-blind can tell apart. The marks do
// that in black and white.
var (
	colours = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}}
	marks   = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}}

	idealStyle = draw.LineStyle{Color: color.Gray{110}, Width: 0.8, Dashes: []vg.Length{4, 2.5}}
)

func lineOf(series int) draw.LineStyle {
	return draw.LineStyle{Color: colours[series%len(colours)], Width: 1.2}
}

func markOf(series int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: lineOf(series).Color, Radius: 2.4, Shape: marks[series%len(marks)]}
}

func lettering(size vg.Length) text.Style {
	return text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler, YAlign: draw.YCenter}
}

func (s *Study) writePicture(w io.Writer) error {
	speedup, efficiency, err := s.panels()
	if err != nil {
		return err
	}
	legend := s.legend()
	top, bottom := margin+1.5*lineHeight, margin+lineHeight*vg.Length(len(legend))
	image := vgimg.NewWith(vgimg.UseWH(width, top+panelHeight+bottom), vgimg.UseDPI(dotsPerInch))
	page := draw.New(image)

	heading := lettering(10)
	heading.XAlign = draw.XCenter
	page.FillText(heading, vg.Point{X: width / 2, Y: page.Max.Y - margin - lineHeight/3}, fit(heading, s.heading(), width-2*margin))
	tiles := draw.Tiles{Rows: 1, Cols: 2, PadX: 2 * margin, PadLeft: margin, PadRight: margin, PadTop: top, PadBottom: bottom + margin/2}
	drawPanel(speedup, tiles.At(page, 0, 0))
	drawPanel(efficiency, tiles.At(page, 1, 0))
	for i, entries := range legend {
		drawLegendLine(page, entries, bottom-lineHeight*(vg.Length(i)+0.5))
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

// drawPanel writes the names of the axes itself. The library puts that of a
// logarithmic axis in the wrong place when it works out the margins.
func drawPanel(p *plot.Plot, tile draw.Canvas) {
	x, y := p.X.Label.Text, p.Y.Label.Text
	p.X.Label.Text, p.Y.Label.Text = "", ""
	inner := draw.Crop(tile, lineHeight, 0, lineHeight, 0)
	p.Draw(inner)
	data := p.DataCanvas(inner)
	style := lettering(9)
	style.XAlign = draw.XCenter
	tile.FillText(style, vg.Point{X: data.Center().X, Y: tile.Min.Y + lineHeight/2}, x)
	style.Rotation = math.Pi / 2
	tile.FillText(style, vg.Point{X: tile.Min.X + lineHeight/4, Y: data.Center().Y}, y)
}

// allSimulated says whether the heading can carry the mark for every series.
func (s *Study) allSimulated() bool {
	return !slices.ContainsFunc(s.Series, func(series Series) bool { return !series.Simulated })
}

func (s *Study) heading() string {
	heading := either(s.Weak, "Weak", "Strong") + " scaling"
	if s.allSimulated() {
		heading = "Simulated " + strings.ToLower(heading)
	}
	if s.Title != "" {
		heading += ": " + s.Title
	}
	return heading
}

// fit puts a text on one line, and cuts it to a width.
func fit(style text.Style, whole string, room vg.Length) string {
	letters := []rune(strings.Join(strings.Fields(whole), " "))
	letters = letters[:min(len(letters), 400)]
	for style.Width(string(letters)) > room {
		letters = append(letters[:len(letters)-2], '…')
	}
	return string(letters)
}

func (s *Study) panels() (speedup, efficiency *plot.Plot, err error) {
	var counts, bases []int
	var lines [][]Row
	for i := range s.Series {
		rows := s.Rows(i)
		for _, r := range rows {
			counts, bases = append(counts, r.Count), append(bases, int(math.Round(float64(r.Count)/r.Ideal)))
		}
		lines = append(lines, rows)
	}
	slices.Sort(counts)
	slices.Sort(bases)
	counts, bases = slices.Compact(counts), slices.Compact(bases)
	first, last := float64(counts[0]), float64(counts[len(counts)-1])

	name := either(s.Weak, "Scaled speed-up", "Speed-up")
	if len(bases) == 1 {
		name += fmt.Sprintf(" over %d %s", bases[0], strings.TrimSuffix(s.unit(), either(bases[0] == 1, "s", "")))
	}
	speedup, efficiency = s.panel(name, counts), s.panel("Parallel efficiency (%)", counts)
	for _, base := range bases {
		from := either(s.OneBaseline, first, float64(base))
		speedup.Add(&plotter.Line{XYs: plotter.XYs{{X: from, Y: from / float64(base)}, {X: last, Y: last / float64(base)}}, LineStyle: idealStyle})
	}
	efficiency.Add(&plotter.Line{XYs: plotter.XYs{{X: first, Y: 100}, {X: last, Y: 100}}, LineStyle: idealStyle})
	for i, rows := range lines {
		if err := addSeries(speedup, i, rows, covers(lines[i+1:], rows), func(r Row) float64 { return r.Speedup }); err != nil {
			return nil, nil, err
		}
		if err := addSeries(efficiency, i, rows, covers(lines[i+1:], rows), func(r Row) float64 { return 100 * r.Efficiency }); err != nil {
			return nil, nil, err
		}
	}

	speedup.Y.Min, speedup.Y.Max = speedup.Y.Min/1.12, speedup.Y.Max*1.12
	speedup.Y.Scale, speedup.Y.Tick.Marker = plot.LogScale{}, speedupTicks(speedup.Y.Min, speedup.Y.Max)
	efficiency.Y.Min, efficiency.Y.Max = 0, efficiency.Y.Max*1.06
	efficiency.Y.Tick.Marker = evenTicks(0, efficiency.Y.Max)
	return speedup, efficiency, nil
}

func (s *Study) panel(name string, counts []int) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = either(s.GPUs, "GPUs", "Ranks"), name
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Tick.Label.Font, axis.Padding, axis.Tick.Length = lettering(8).Font, 0, 3
	}
	first, last := float64(counts[0]), float64(counts[len(counts)-1])
	room := math.Pow(max(last/first, 2), 0.04)
	p.X.Scale, p.X.Min, p.X.Max = plot.LogScale{}, first/room, last*room

	// Counts that lie too close for their labels get none.
	var ticks plot.ConstantTicks
	for _, count := range slices.Backward(counts) {
		if n := float64(count); len(ticks) == 0 || ticks[len(ticks)-1].Value/n > math.Pow(last/first, labelShare(count)) {
			ticks = append(ticks, plot.Tick{Value: n, Label: strconv.Itoa(count)})
		}
	}
	p.X.Tick.Marker = ticks
	faint := draw.LineStyle{Color: color.Gray{228}, Width: 0.4}
	p.Add(&plotter.Grid{Vertical: faint, Horizontal: faint})
	return p
}

// labelShare is the part of the axis that a count's label takes.
func labelShare(count int) float64 { return 0.025 * float64(1+len(strconv.Itoa(count))) }

// covers counts the later lines that would hide a line.
func covers(later [][]Row, rows []Row) (n int) {
	for _, other := range later {
		if slices.EqualFunc(other, rows, func(a, b Row) bool { return a.Count == b.Count && math.Abs(a.Speedup/b.Speedup-1) < 0.01 }) {
			n++
		}
	}
	return n
}

// addSeries draws a value that is inversely proportional to the time, with a bar
// from the slowest run to the fastest. The line is wide enough to show from under
// those that cover it.
func addSeries(p *plot.Plot, series int, rows []Row, covered int, value func(Row) float64) error {
	var data struct {
		plotter.XYs
		plotter.YErrors
	}
	for _, r := range rows {
		y := value(r)
		data.XYs = append(data.XYs, plotter.XY{X: float64(r.Count), Y: y})
		data.YErrors = append(data.YErrors, struct{ Low, High float64 }{y - y*r.Median/r.Slowest, y*r.Median/r.Fastest - y})
	}
	if hasSpread(rows) {
		bars, err := plotter.NewYErrorBars(data)
		if err != nil {
			return err
		}
		bars.Color, bars.Width, bars.CapWidth = lineOf(series).Color, 0.7, 6
		p.Add(bars)
	}
	line, mark := lineOf(series), markOf(series)
	line.Width, mark.Radius = line.Width+1.2*vg.Length(covered), mark.Radius+0.9*vg.Length(covered)
	p.Add(&plotter.Line{XYs: data.XYs, LineStyle: line}, &plotter.Scatter{XYs: data.XYs, GlyphStyle: mark})
	return nil
}

func hasSpread(rows []Row) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return len(r.Seconds) > 1 })
}

// speedupTicks are powers of two, unless too few of those are in the range.
func speedupTicks(low, high float64) plot.ConstantTicks {
	if high/low < 4.5 {
		return evenTicks(low, high)
	}
	var ticks plot.ConstantTicks
	step := math.Ceil(math.Log2(high/low) / 11)
	for power := step * math.Ceil(math.Log2(low)/step); power <= math.Log2(high); power += step {
		ticks = append(ticks, tick(math.Exp2(power)))
	}
	return ticks
}

// evenTicks are at most eight multiples of 1, 2 or 5 times a power of ten.
func evenTicks(low, high float64) plot.ConstantTicks {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/8)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 8 {
			step *= factor
		}
	}
	var ticks plot.ConstantTicks
	for n := math.Ceil(low / step); n*step <= high; n++ {
		ticks = append(ticks, tick(n*step))
	}
	return ticks
}

func tick(v float64) plot.Tick { return plot.Tick{Value: v, Label: number(v)} }
