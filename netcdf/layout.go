package netcdf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
)

// A Layout says what the numbers of a file mean. All of it is optional.
//
// NetCDF's names start with a letter, a digit or '_', and have up to 256 bytes of
// UTF-8, with no '/', no control character and no space at the end.
type Layout struct {
	// Axes gives coordinates to dimensions, by their names. The one of "time" gives only
	// units and attributes. Other dimensions have no coordinates.
	Axes map[string]Axis
	// Variables describes fields, by their names.
	Variables map[string]Variable
	// Attributes are those of the whole file, such as "title".
	Attributes map[string]string
}

// An Axis has the coordinates of a dimension.
type Axis struct {
	// Index i lies at Origin + i·Spacing. A Spacing of zero stands for 1.
	Origin, Spacing float64
	// Values, unless it is nil, has the coordinate of each index instead.
	Values     []float64
	Units      string
	Attributes map[string]string
}

// A Variable describes a field.
type Variable struct {
	// Axes names the dimension of each axis of the buffer. By default the last is "x", the
	// one before it "y", and the first of three "z", and a scalar has none. Fields that share
	// a dimension must be equally long in it.
	Axes []string
	// Box is the part of the buffer to write, such as all but its ghost cells.
	// The zero Box stands for the whole.
	Box        grid.Box
	Units      string
	Attributes map[string]string
}

const timeName = "time"

// clone returns a copy that the program's later changes do not reach.
func (l Layout) clone() Layout {
	c := Layout{map[string]Axis{}, map[string]Variable{}, maps.Clone(l.Attributes)}
	for name, a := range l.Axes {
		a.Values, a.Attributes = slices.Clone(a.Values), maps.Clone(a.Attributes)
		c.Axes[name] = a
	}
	for name, v := range l.Variables {
		v.Axes, v.Attributes = slices.Clone(v.Axes), maps.Clone(v.Attributes)
		c.Variables[name] = v
	}
	return c
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// check finds the mistakes that show without the fields.
func (l Layout) check() error {
	for _, name := range sortedKeys(l.Axes) {
		a := l.Axes[name]
		err := cmp.Or(checkName(name), checkAttributes(withUnits(a.Attributes, a.Units)))
		if name == timeName && (a.Origin != 0 || a.Spacing != 0 || a.Values != nil) {
			err = errors.New("its coordinates are the times of the frames")
		} else if isNotFinite(a.Origin) || isNotFinite(a.Spacing) || slices.ContainsFunc(a.Values, isNotFinite) {
			err = errors.New("its coordinates are not finite")
		}
		if err != nil {
			return fmt.Errorf("the axis %q: %w", name, err)
		}
	}
	for _, name := range sortedKeys(l.Variables) {
		v := l.Variables[name]
		if err := cmp.Or(checkName(name), checkAttributes(withUnits(v.Attributes, v.Units))); err != nil {
			return fmt.Errorf("the variable %q: %w", name, err)
		}
	}
	return checkAttributes(l.Attributes)
}

func isNotFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

const maxNameBytes = 256

func checkName(name string) error {
	first, _ := utf8.DecodeRuneInString(name)
	switch {
	case name == "" || len(name) > maxNameBytes:
		return fmt.Errorf("a name in NetCDF has 1 to %d bytes", maxNameBytes)
	case !utf8.ValidString(name) || !norm.NFC.IsNormalString(name):
		return errors.New("a name in NetCDF is UTF-8, in Unicode's normal form C")
	case first < utf8.RuneSelf && first != '_' && !unicode.IsLetter(first) && !unicode.IsDigit(first):
		return errors.New("a name in NetCDF starts with a letter, a digit or '_'")
	case strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, "/") || strings.HasSuffix(name, " "):
		return errors.New("a name in NetCDF has no '/', no control character and no space at its end")
	}
	return nil
}

// decoding lists the attributes by which readers change numbers, apart from those that start with '_'.
var decoding = []string{"add_offset", "dtype", "missing_value", "scale_factor", "valid_max", "valid_min", "valid_range"}

func checkAttributes(attributes map[string]string) error {
	for _, name := range sortedKeys(attributes) {
		err := checkName(name)
		if text := attributes[name]; !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			err = errors.New("its value is not text in UTF-8")
		} else if strings.HasPrefix(name, "_") || slices.Contains(decoding, name) {
			err = errors.New("readers would take it for a rule to decode the numbers by")
		}
		if err != nil {
			return fmt.Errorf("the attribute %q: %w", name, err)
		}
	}
	return nil
}

// withUnits returns a copy of some attributes, with that of the units if there are any.
func withUnits(attributes map[string]string, units string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, attributes)
	if units != "" {
		all["units"] = units
	}
	return all
}

// header returns the header of a file with some fields.
func (l Layout) header(fields Fields) (*header, error) {
	if len(fields) == 0 {
		return nil, errors.New("a frame needs a field")
	}
	h := &header{attributes: l.Attributes, dimensions: []dimension{{name: timeName}}}
	time := l.Axes[timeName]
	h.growing = []variable{{name: timeName, dimensions: []int{0}, kind: ncDouble, attributes: withUnits(time.Attributes, time.Units), size: 8}}
	for _, name := range sortedKeys(fields) {
		if err := h.addField(name, fields[name], l.Variables[name]); err != nil {
			return nil, fmt.Errorf("the field %q: %w", name, err)
		}
	}
	for _, name := range sortedKeys(l.Variables) {
		if fields[name] == nil {
			return nil, fmt.Errorf("the layout describes the variable %q, and there is no such field", name)
		}
	}
	for _, name := range sortedKeys(l.Axes) {
		if name == timeName {
			continue
		}
		if err := h.addCoordinates(name, l.Axes[name]); err != nil {
			return nil, fmt.Errorf("the axis %q: %w", name, err)
		}
	}
	for i, v := range h.growing[1:] {
		if h.dimension(v.name) >= 0 || slices.ContainsFunc(h.growing[:i+1], func(o variable) bool { return o.name == v.name }) {
			return nil, fmt.Errorf("the name %q of a variable is also that of a dimension or of another variable", v.name)
		}
	}
	h.wide = slices.ContainsFunc(slices.Concat(h.fixed, h.growing), func(v variable) bool { return v.kind >= ncInt64 || v.size > math.MaxInt32 })
	return h, nil
}

// kinds has the type that holds each kind of number. The classic format lacks bool and
// the unsigned types, and readers restore them by an attribute.
var kinds = map[reflect.Kind]struct {
	ncType
	attribute, value string
}{
	reflect.Int8: {ncType: ncByte}, reflect.Int16: {ncType: ncShort}, reflect.Int32: {ncType: ncInt},
	reflect.Int64: {ncType: ncInt64}, reflect.Uint64: {ncType: ncUint64},
	reflect.Float32: {ncType: ncFloat}, reflect.Float64: {ncType: ncDouble},
	reflect.Uint8: {ncByte, "_Unsigned", "true"}, reflect.Uint16: {ncShort, "_Unsigned", "true"}, reflect.Uint32: {ncInt, "_Unsigned", "true"},
	reflect.Bool: {ncByte, "dtype", "bool"},
}

// addField adds a variable for each member of a buffer's elements.
func (h *header) addField(name string, b buffer.Any, described Variable) error {
	members, err := output.Members(b)
	if err := cmp.Or(checkName(name), err); err != nil {
		return err
	}
	box := cmp.Or(described.Box, b.Bounds())
	if box.Empty() || box.Dims() != b.Bounds().Dims() || !b.Bounds().Covers(box) {
		return fmt.Errorf("the box %s is empty, or not a part of its bounds %s", box, b.Bounds())
	}
	axes := described.Axes
	if len(axes) == 0 && b.Bounds() != grid.Size(1) {
		axes = []string{"z", "y", "x"}[3-box.Dims():]
	} else if len(axes) > 0 && len(axes) != box.Dims() {
		return fmt.Errorf("it has %d axes, and the layout names %d", box.Dims(), len(axes))
	}
	for _, m := range members {
		data := output.Array{Box: box, Columns: m.Columns, Width: m.Width, BigEndian: true}
		kind := kinds[m.Kind]
		v := variable{
			name: strings.Join(append([]string{name}, m.Path...), "_"), dimensions: []int{0}, kind: kind.ncType,
			attributes: withUnits(described.Attributes, described.Units), size: padded(data.Size()), data: data,
		}
		if kind.attribute != "" {
			v.attributes[kind.attribute] = kind.value
		}
		err := checkName(v.name)
		for axis, name := range axes {
			err = cmp.Or(err, h.span(&v, name, box.Len(axis)))
		}
		for level, length := range m.Shape {
			name := v.name + "_component"
			if len(m.Shape) > 1 {
				name += fmt.Sprint(level)
			}
			err = cmp.Or(err, h.span(&v, name, length))
		}
		if err != nil {
			return err
		}
		h.growing = append(h.growing, v)
	}
	return nil
}

// span gives a variable a further dimension, which it adds to the header if it is new.
func (h *header) span(v *variable, name string, length int) error {
	if err := checkName(name); err != nil {
		return fmt.Errorf("the dimension %q: %w", name, err)
	}
	id := h.dimension(name)
	switch {
	case id < 0:
		id, h.dimensions = len(h.dimensions), append(h.dimensions, dimension{name, int64(length)})
	case slices.Contains(v.dimensions, id):
		return fmt.Errorf("it has the dimension %q twice", name)
	case h.dimensions[id].length != int64(length):
		return fmt.Errorf("its length in the dimension %q is %d, and another field's is %d: name its axes in the layout's Variables",
			name, length, h.dimensions[id].length)
	}
	v.dimensions = append(v.dimensions, id)
	return nil
}

func (h *header) addCoordinates(name string, a Axis) error {
	id := h.dimension(name)
	if id < 0 {
		return errors.New("no field has that dimension")
	}
	length := int(h.dimensions[id].length)
	if a.Values != nil && len(a.Values) != length {
		return fmt.Errorf("it has %d values, and its dimension the length %d", len(a.Values), length)
	}
	column := output.Computed(func(i int) uint64 {
		if a.Values != nil {
			return math.Float64bits(a.Values[i])
		}
		return math.Float64bits(a.Origin + float64(float64(i)*cmp.Or(a.Spacing, 1))) // rounds twice on every machine
	})
	data := output.Array{Box: grid.Size(length), Columns: []output.Column{column}, Width: 8, BigEndian: true}
	h.fixed = append(h.fixed, variable{name: name, dimensions: []int{id}, kind: ncDouble, attributes: withUnits(a.Attributes, a.Units), size: data.Size(), data: data})
	return nil
}
