package vtk

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
)

// Fields names the fields of a dataset. A name is any text in UTF-8 without
// control characters.
type Fields map[string]Field

// A Field is a buffer or a [Vector]. What it becomes depends on the buffer's elements:
//
//   - A number is a scalar of the same type, and a bool one of type UInt8.
//   - An array has a component for each of its numbers. Two components get a
//     third of zero, since viewers take only three for a vector.
//   - A struct of just X and Y, or X, Y and Z, of one type, is such a vector too.
//   - Any other struct gives a field for each of its own, such as "gas.Density".
//   - A complex number gives two, such as "psi.real" and "psi.imag".
type Field interface{ Bounds() grid.Box }

// A Vector is a field whose components, x first, lie in up to nine buffers of
// numbers. They must have the same type, and the same bounds unless [Image.Box] is set.
type Vector []buffer.Any

// Bounds returns the bounds of the first component.
func (v Vector) Bounds() grid.Box {
	if len(v) == 0 || v[0] == nil {
		return grid.Box{}
	}
	return v[0].Bounds()
}

// An extent is the indices that are written of each field.
type extent struct {
	box  grid.Box
	part bool // a field may have more indices than those
}

// members returns those of a buffer, which must suit the extent.
func (e extent) members(b buffer.Any) ([]output.Member, error) {
	members, err := output.Members(b)
	switch {
	case err != nil:
		return nil, err
	case e.part && (b.Bounds().Dims() != e.box.Dims() || !b.Bounds().Covers(e.box)):
		return nil, fmt.Errorf("the box %s is not a part of its bounds %s", e.box, b.Bounds())
	case !e.part && b.Bounds() != e.box:
		return nil, fmt.Errorf("it has the bounds %s, and should have %s like the rest", b.Bounds(), e.box)
	}
	return members, nil
}

// boundsOf returns the bounds of a field that may be nil.
func boundsOf(f Field) grid.Box {
	if f == nil {
		return grid.Box{}
	}
	return f.Bounds()
}

// arrays returns the arrays of the fields, by the order of their names.
func (fs Fields) arrays(e extent) (all []array, err error) {
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(fs)) {
		arrays, err := arraysOf(name, fs[name], e)
		if err != nil {
			return nil, fmt.Errorf("the field %q: %w", name, err)
		}
		for _, a := range arrays {
			if taken[a.name] {
				return nil, fmt.Errorf("two fields have the name %q", a.name)
			}
			taken[a.name] = true
		}
		all = append(all, arrays...)
	}
	return all, nil
}

// arraysOf returns the arrays of one field.
func arraysOf(name string, f Field, e extent) (_ []array, err error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	var members []output.Member
	switch f := f.(type) {
	case Vector:
		members, err = f.members(e)
	case buffer.Any:
		members, err = e.members(f)
		members = joinVectors(members)
	default:
		err = fmt.Errorf("a %T is neither a buffer nor a vtk.Vector", f)
	}
	return memberArrays(members, name), err
}

// memberArrays returns an array for each member, named by a prefix and the member's path.
// Two components get a third of zero.
func memberArrays(members []output.Member, prefix ...string) (arrays []array) {
	for _, m := range members {
		if slices.Equal(m.Shape, []int{2}) {
			m.Columns = append(m.Columns, output.Column{})
		}
		arrays = append(arrays, array{strings.Join(slices.Concat(prefix, m.Path), "."), m.Kind, m.Columns})
	}
	return arrays
}

// checkName refuses what XML cannot hold, or would not give back as it was.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("its name is empty")
	case !utf8.ValidString(name) || strings.ContainsAny(name, "\ufffe\uffff"):
		return errors.New("its name is not text in UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("its name has a control character")
	}
	return nil
}

func (v Vector) members(e extent) ([]output.Member, error) {
	var components []output.Member
	for i, b := range v {
		members, err := e.members(b)
		switch {
		case err != nil:
			return nil, fmt.Errorf("component %d: %w", i, err)
		case len(members) != 1 || len(members[0].Columns) != 1:
			return nil, fmt.Errorf("the elements of component %d are not single numbers", i)
		case i > 0 && members[0].Kind != components[0].Kind:
			return nil, fmt.Errorf("component %d has %s, and the first has %s", i, members[0].Kind, components[0].Kind)
		}
		components = append(components, members[0])
	}
	if len(components) == 0 {
		return nil, errors.New("the vector has no components")
	}
	return []output.Member{join(nil, components)}, nil
}

// join makes one member of some single numbers.
func join(path []string, components []output.Member) output.Member {
	vector := output.Member{Path: path, Kind: components[0].Kind, Shape: []int{len(components)}}
	for _, c := range components {
		vector.Columns = append(vector.Columns, c.Columns...)
	}
	return vector
}

// joinVectors joins the members of each struct of just X and Y, or X, Y and Z.
func joinVectors(members []output.Member) (joined []output.Member) {
	for i := 0; i < len(members); i++ {
		m := members[i]
		parent := m.Path[:max(len(m.Path)-1, 0)]
		siblings := slices.DeleteFunc(slices.Clone(members), func(o output.Member) bool {
			return len(o.Path) <= len(parent) || !slices.Equal(o.Path[:len(parent)], parent)
		})
		isVector := len(siblings) == 2 || len(siblings) == 3
		for axis, o := range siblings {
			isVector = isVector && len(o.Path) == len(m.Path) && strings.EqualFold(o.Path[len(parent)], "xyz"[axis:axis+1]) && o.Kind == m.Kind && o.Shape == nil
		}
		if isVector {
			m, i = join(parent, siblings), i+len(siblings)-1
		}
		joined = append(joined, m)
	}
	return joined
}
