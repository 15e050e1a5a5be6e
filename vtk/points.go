package vtk

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/output"
)

// Points is a cloud of particles, whose number may change from frame to frame. Its frames are .vtp files.
type Points struct {
	// Of is a set of particles, or a one-dimensional buffer. Its elements are structs. Each of their
	// fields but the position becomes a field of the points, as in a [Field].
	Of buffer.Any
	// Position names the struct's fields with x, y and z, of which the last ones may be left out, or
	// the one field that has them all. By default they are X, Y and Z, or else Position or Pos, in any case.
	Position []string
}

func (p Points) describe(d *document) error {
	p.Of, d.free = buffer.Flatten(p.Of)
	members, err := output.Members(p.Of)
	if err != nil {
		return err
	}
	box := p.Of.Bounds()
	if box.Dims() != 1 {
		return fmt.Errorf("points come from a set of particles or a buffer with one axis, not %d", box.Dims())
	}
	position, members, err := p.takePosition(members)
	if err != nil {
		return err
	}
	fields := memberArrays(joinVectors(members))
	// Viewers draw cells, not points, so one cell has them all.
	n := box.Count()
	cells := box.With(0, 0, min(n, 1))
	d.begin("PolyData", "vtp", "", fmt.Sprintf(` NumberOfPoints="%d" NumberOfVerts="%d"`, n, cells.Count()))
	d.addAll("PointData", fields, box)
	d.printf("      <Points>\n")
	d.add(position, box)
	d.printf("      </Points>\n      <Verts>\n")
	d.add(array{name: "connectivity", kind: reflect.Int64, columns: []output.Column{output.Computed(func(i int) uint64 { return uint64(i) })}}, box)
	d.add(array{name: "offsets", kind: reflect.Int64, columns: []output.Column{output.Computed(func(int) uint64 { return uint64(n) })}}, cells)
	d.printf("      </Verts>\n")
	return nil
}

// takePosition returns the array of the position, and the members that are no part of it.
func (p Points) takePosition(members []output.Member) (position array, rest []output.Member, err error) {
	named := func(name string) func(output.Member) bool {
		return func(m output.Member) bool { return len(m.Path) > 0 && strings.EqualFold(m.Path[0], name) }
	}
	names := p.Position
	for _, usual := range [][]string{{"X", "Y", "Z"}, {"Position"}, {"Pos"}} {
		if len(names) == 0 && slices.ContainsFunc(members, named(usual[0])) {
			names = slices.DeleteFunc(usual, func(name string) bool { return !slices.ContainsFunc(members, named(name)) })
		}
	}
	if len(names) == 0 {
		return position, nil, errors.New("the points have no field X, Position or Pos; name their position in Points.Position")
	}
	position.name, rest = "position", members
	for _, name := range names {
		i := slices.IndexFunc(rest, named(name))
		if i < 0 {
			return position, nil, fmt.Errorf("the points have no field %q for their position", name)
		}
		for ; i >= 0; i = slices.IndexFunc(rest, named(name)) {
			if position.columns != nil && rest[i].Kind != position.kind {
				return position, nil, fmt.Errorf("the position %v has numbers of different types", names)
			}
			position.kind, position.columns = rest[i].Kind, append(position.columns, rest[i].Columns...)
			rest = slices.Delete(rest, i, i+1)
		}
	}
	if len(position.columns) > 3 {
		return position, nil, fmt.Errorf("the position %v has %d numbers, and may have 3", names, len(position.columns))
	}
	position.columns = append(position.columns, make([]output.Column, 3-len(position.columns))...)
	return position, rest, nil
}
