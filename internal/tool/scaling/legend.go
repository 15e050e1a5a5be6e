package scaling

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An entry of the legend is a text, after a line and a mark if it has those.
type entry struct {
	text string
	line draw.LineStyle
	mark draw.GlyphStyle
}

func (e entry) indent() vg.Length { return either(e.line.Width > 0, sampleWidth+4, 0) }

func (e entry) width() vg.Length { return e.indent() + lettering(8.5).Width(e.text) + 2*margin }

// legend returns the lines under the panels, where no entry can hide a point.
func (s *Study) legend() [][]entry {
	var entries []entry
	spread := false
	for i, series := range s.Series {
		name := fit(lettering(8.5), series.Name, 0.75*width)
		if series.Simulated && !s.allSimulated() {
			name += " (simulated)"
		}
		entries = append(entries, entry{name, lineOf(i), markOf(i)})
		spread = spread || hasSpread(s.Rows(i))
	}
	entries = append(entries, entry{text: "ideal", line: idealStyle})
	if spread {
		entries = append(entries, entry{text: "Medians; bars span all runs."})
	}
	var lines [][]entry
	used := width
	for _, e := range entries {
		used += e.width()
		if used > width {
			lines, used = append(lines, nil), e.width()
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], e)
	}
	return lines
}

func drawLegendLine(page draw.Canvas, entries []entry, y vg.Length) {
	x := width/2 + margin
	for _, e := range entries {
		x -= e.width() / 2
	}
	for _, e := range entries {
		if e.line.Width > 0 {
			page.StrokeLine2(e.line, x, y, x+sampleWidth, y)
		}
		page.DrawGlyph(e.mark, vg.Point{X: x + sampleWidth/2, Y: y})
		page.FillText(lettering(8.5), vg.Point{X: x + e.indent(), Y: y}, e.text)
		x += e.width()
	}
}
