package vtk

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/celerity-go/celerity/grid"
)

// An Image is a regular grid of points, in one to three dimensions, with a value of each
// field at each point. The last axis of the buffers is x, the one before it y, and the
// first of three z, as in Run(z, y, x). Its frames are .vti files.
type Image struct {
	// Fields must all have the same bounds, unless Box is set.
	Fields Fields
	// Origin is the x, y and z of the first point that is written.
	Origin [3]float64
	// Spacing is the distance between points along x, y and z. Zero stands for 1.
	Spacing [3]float64
	// Box is the part of the buffers to write, such as all but their ghost cells, or what the
	// fields of a staggered grid have in common. The zero Box stands for the whole.
	Box grid.Box
}

func (im Image) describe(d *document) error {
	if len(im.Fields) == 0 {
		return errors.New("an image needs a field")
	}
	first := im.Fields[slices.Min(slices.Collect(maps.Keys(im.Fields)))]
	box := cmp.Or(im.Box, boundsOf(first))
	arrays, err := im.Fields.arrays(extent{box: box, part: im.Box != grid.Box{}})
	if err != nil {
		return err
	}
	if box.Empty() {
		return fmt.Errorf("the box %s is empty", box)
	}
	var last [3]int
	for axis := range box.Dims() {
		last[axis] = box.Len(box.Dims()-1-axis) - 1
	}
	for axis, spacing := range im.Spacing {
		im.Spacing[axis] = cmp.Or(spacing, 1)
		if end := im.Origin[axis] + spacing; math.IsNaN(end) || math.IsInf(end, 0) {
			return fmt.Errorf("the origin %v or the spacing %v is not finite", im.Origin, im.Spacing)
		}
		if last[axis] >= math.MaxInt32 {
			return fmt.Errorf("an axis has %d points, and VTK allows %d", last[axis]+1, math.MaxInt32)
		}
	}
	whole := fmt.Sprintf("0 %d 0 %d 0 %d", last[0], last[1], last[2])
	geometry := fmt.Sprintf(` WholeExtent="%s" Origin="%s" Spacing="%s"`, whole, triple(im.Origin), triple(im.Spacing))
	d.begin("ImageData", "vti", geometry, ` Extent="`+whole+`"`)
	d.addAll("PointData", arrays, box)
	return nil
}

func triple(v [3]float64) string { return fmt.Sprint(v[0], v[1], v[2]) }
