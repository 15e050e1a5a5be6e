// Package picture draws a 2D field, or a slice of a 3D one, with a colour bar.
//
// [Save] writes one picture, and [Add] adds a frame to a [GIF]. Both return at once,
// and the picture is made beside the time loop. The devices shrink the field where it
// lies to at most 512 samples a side, and only those travel to rank 0, which writes
// the file. The bytes are the same on any split and backend.
//
// The last axis of the field points right, and the one before it up. A pixel shows the
// mean of its cells, or is magenta if one of those is NaN or infinite.
//
// The kernels for float32 and float64 come with the package. Those for other numbers
// are made by "celerity gen" in the package that asks for the picture.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
)

// Save writes a picture of a field, as it is after the tasks submitted so far. The path
// ends in ".png", or in ".gif" for a GIF that stands still.
//
// Save is a submit: it returns at once, and a failure ends the run. The file appears
// whole or not at all, at the latest by the next Barrier or the end of the run.
// Until then, a file that had the name stays as it was.
func Save[T buffer.Number](q *celerity.Queue, path string, field buffer.Of[T], options ...Option) {
	q.Helper()
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".png" && extension != ".gif" {
		q.Fail(fmt.Errorf("cannot write %s: the name of a picture ends in .png or .gif", path))
		return
	}
	s, err := shrink(q, field, options)
	if err != nil {
		q.Fail(fmt.Errorf("cannot write %s: %w", path, err))
		return
	}
	output.Save{Name: "picture.Save", Path: path, Begin: func(f *os.File) (int64, error) {
		content, err := encode(s.draw(""), extension)
		if err == nil {
			_, err = f.Write(content)
		}
		return 0, err
	}}.Submit(q)
}

func encode(picture *image.Paletted, extension string) (_ []byte, err error) {
	var content bytes.Buffer
	if extension == ".png" {
		err = png.Encode(&content, picture)
	} else {
		err = gif.EncodeAll(&content, &gif.GIF{Image: []*image.Paletted{picture}, Delay: []int{frameDelay}})
	}
	return content.Bytes(), err
}

// An Option changes what a picture shows.
type Option struct{ apply func(*style) error }

type style struct {
	box    grid.Box // the cells to draw
	across int      // the axis that a 3D field is sliced across, or -1
	slice  int      // the index on that axis
	fixed  bool     // the colours span lo to hi
	lo, hi float64
	stops  []color.Color
}

// Range makes the colours span the values from lo to hi. Values beyond those get the
// colour of the nearer end. By default they span the finite values that the picture shows.
func Range(lo, hi float64) Option {
	return Option{func(s *style) error {
		s.fixed, s.lo, s.hi = true, lo, hi
		if !(lo < hi) || math.IsInf(lo, 0) || math.IsInf(hi, 0) {
			return fmt.Errorf("a range needs two finite values that rise, and got %v and %v", lo, hi)
		}
		return nil
	}}
}

// Palette makes the colours blend evenly through two or more, from the lowest value to
// the highest.
func Palette(colours ...color.Color) Option {
	colours = slices.Clone(colours)
	return Option{func(s *style) error {
		s.stops = colours
		if len(colours) < 2 || slices.Contains(colours, nil) {
			return errors.New("a palette needs two colours or more, and none may be nil")
		}
		return nil
	}}
}

// Slice chooses the cells of a 3D field that have an index on an axis. The default is
// the middle of axis 0.
func Slice(axis, index int) Option {
	return Option{func(s *style) error {
		s.across, s.slice = axis, index
		if axis < 0 || axis > 2 || s.box.Dims() != 3 {
			return fmt.Errorf("a slice needs a 3D field and an axis from 0 to 2, and got %d axes and the axis %d", s.box.Dims(), axis)
		}
		return nil
	}}
}

// Within draws only a box of the field, such as all but its ghost cells.
func Within(box grid.Box) Option {
	return Option{func(s *style) error {
		if box.Dims() != s.box.Dims() || !s.box.Covers(box) {
			return fmt.Errorf("the box %s is not a part of the field's %s", box, s.box)
		}
		s.box = box
		return nil
	}}
}

// newStyle applies the options to a field with the given bounds.
func newStyle(bounds grid.Box, options []Option) (style, error) {
	s := style{box: bounds, across: -1, stops: defaultStops}
	if bounds.Dims() == 0 {
		return s, errors.New("the buffer has not been made")
	} else if bounds.Dims() == 1 {
		return s, errors.New("a picture needs a field of two or three dimensions")
	}
	for _, o := range options {
		if o.apply == nil {
			continue
		}
		if err := o.apply(&s); err != nil {
			return s, err
		}
	}
	if s.box.Empty() {
		return s, fmt.Errorf("there are no cells in %s", s.box)
	}
	if bounds.Dims() == 3 {
		if s.across < 0 {
			s.across, s.slice = 0, s.box.Lo(0)+s.box.Len(0)/2
		}
		if s.slice < s.box.Lo(s.across) || s.slice >= s.box.Hi(s.across) {
			return s, fmt.Errorf("the slice %d of axis %d is outside %s", s.slice, s.across, s.box)
		}
		s.box = s.box.With(s.across, s.slice, s.slice+1)
	}
	return s, nil
}
