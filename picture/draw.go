package picture

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// The palette has the shades of the values first.
const (
	shades = 250
	paper  = shades
	ink    = shades + 1
	alarm  = shades + 2 // for cells that are not finite
)

// These are in pixels.
const (
	longSide  = 512 // of the field
	shortSide = 64  // at least; a thinner field is stretched
	margin    = 10
	lineSpace = 24 // above and below the field, for a line of text
	barWidth  = 16
	tickWidth = 4
	letter    = 7
	// The longest label is one like -1.234e-100, and the longest line has an offset and the alarm.
	labelWidth = 11 * letter
	lineWidth  = 52 * letter
)

var defaultStops = []color.Color{
	color.RGBA{0x1d, 0x0d, 0x45, 0xff}, color.RGBA{0x39, 0x45, 0x92, 0xff}, color.RGBA{0x22, 0x88, 0x92, 0xff},
	color.RGBA{0x5c, 0xc2, 0x68, 0xff}, color.RGBA{0xf8, 0xe8, 0x3c, 0xff},
}

func newPalette(stops []color.Color) color.Palette {
	palette := make(color.Palette, shades, alarm+1)
	for i := range palette {
		at := i * (len(stops) - 1) // in steps of which shades-1 lie between two stops
		below := min(at/(shades-1), len(stops)-2)
		weight := uint32(at - (shades-1)*below)
		blend := func(a, b uint32) uint8 { return uint8((a*(shades-1-weight) + b*weight) / (shades - 1) >> 8) }
		r0, g0, b0, _ := stops[below].RGBA()
		r1, g1, b1, _ := stops[below+1].RGBA()
		palette[i] = color.RGBA{blend(r0, r1), blend(g0, g1), blend(b0, b1), 0xff}
	}
	return append(palette, color.White, color.Black, color.RGBA{0xff, 0, 0xff, 0xff})
}

// A canvas is a picture that is being drawn.
type canvas struct{ *image.Paletted }

func (c canvas) fill(r image.Rectangle, colour uint8) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row := c.Pix[c.PixOffset(r.Min.X, y):][:r.Dx()]
		for x := range row {
			row[x] = colour
		}
	}
}

// write writes a text that starts at x, with its middle at the height y.
func (c canvas) write(x, y int, text string) {
	(&font.Drawer{Dst: c, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(x, y+5)}).DrawString(text)
}

// draw returns the picture, with a heading. Its size depends only on the box of cells.
func (s *sketch) draw(heading string) *image.Paletted {
	field := image.Rect(0, 0, s.right.pixels, s.up.pixels).Add(image.Pt(margin, lineSpace))
	bar := image.Rect(field.Max.X+margin, field.Min.Y, field.Max.X+margin+barWidth, field.Max.Y)
	width := max(bar.Max.X+2*tickWidth+labelWidth, margin+lineWidth) + margin
	c := canvas{image.NewPaletted(image.Rect(0, 0, width, field.Max.Y+lineSpace), newPalette(s.stops))}
	c.fill(c.Rect, paper)
	c.write(margin, lineSpace/2, heading)
	x, y := margin, field.Max.Y+lineSpace/2
	if allFinite := s.paint(c, field); !allFinite {
		const legend = "not finite"
		c.fill(image.Rect(x, y-5, x+10, y+5), alarm)
		c.write(x+2*letter, y, legend)
		x += (len(legend) + 4) * letter
	}
	c.write(x, y, c.colourBar(bar, s.lowest, s.highest))
	s.sums = nil // the runtime may keep a finished task for a while
	return c.Paletted
}

// at returns the block that a pixel shows, counted from the first, and how many cells that has.
func (s side) at(pixel int) (block, cells int) {
	block = s.firstBlock() + (2*pixel+1)*(s.endBlock()-s.firstBlock())/(2*s.pixels)
	return block - s.firstBlock(), min((block+1)*s.block, s.hi) - max(block*s.block, s.lo)
}

// paint draws the field, and reports whether all of its cells are finite.
func (s *sketch) paint(c canvas, field image.Rectangle) (allFinite bool) {
	allFinite = true
	columns := s.right.endBlock() - s.right.firstBlock()
	var column, wide [longSide]int
	for x := range field.Dx() {
		column[x], wide[x] = s.right.at(x)
	}
	for y := range field.Dy() {
		row, high := s.up.at(y)
		pixels := c.Pix[c.PixOffset(field.Min.X, field.Max.Y-1-y):][:field.Dx()]
		for x := range pixels {
			const perShade = topLevel / (shades - 1)
			sum, cells := s.sums[row*columns+column[x]], uint64(high*wide[x])
			pixels[x] = uint8((sum + cells*perShade/2) / (cells * perShade))
			if sum >= notFinite {
				pixels[x], allFinite = alarm, false
			}
		}
	}
	return allFinite
}

// colourBar draws the bar with its labels. If the values are too close together for short
// labels, those count from the lowest, and it returns a note that says so.
func (c canvas) colourBar(bar image.Rectangle, lo, hi float64) (note string) {
	c.fill(bar.Inset(-1), ink)
	last := bar.Dy() - 1
	for y := range bar.Dy() {
		c.fill(image.Rect(bar.Min.X, bar.Max.Y-1-y, bar.Max.X, bar.Max.Y-y), uint8((y*(shades-1)+last/2)/last))
	}
	if lo < hi && hi-lo < max(math.Abs(lo), math.Abs(hi))/50 {
		note, lo, hi = fmt.Sprintf("labels + %v", lo), 0, hi-lo
	}
	const quarters = 4
	for q := 0; q <= quarters && lo <= hi; q++ {
		if lo == hi && q != quarters/2 || q%2 == 1 && bar.Dy() < 2*shortSide {
			continue
		}
		share, y := float64(q)/quarters, bar.Max.Y-1-q*last/quarters
		c.fill(image.Rect(bar.Max.X, y, bar.Max.X+tickWidth, y+1), ink)
		c.write(bar.Max.X+2*tickWidth, y, fmt.Sprintf("%.4g", float64(lo*(1-share))+float64(hi*share)))
	}
	return note
}
