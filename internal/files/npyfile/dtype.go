package npyfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// A dtype is the layout of one item, in a file or in memory.
type dtype struct {
	kind      byte // NumPy's letter, or record
	size      int
	bigEndian bool
	fields    []field // of a record, without its padding
}

// The kinds that can be converted. Others may only be skipped.
const (
	boolKind    = 'b'
	intKind     = 'i'
	uintKind    = 'u'
	floatKind   = 'f'
	complexKind = 'c'
	recordKind  = 'R'
)

type field struct {
	name   string
	offset int
	shape  []int // empty unless the field is an array
	dtype
}

var nativeIsBig = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// layoutOf describes how Go stores a plain type: as items of a dtype, in an
// array of some shape if the type is an array.
func layoutOf(t reflect.Type) (dtype, []int) {
	var shape []int
	for ; t.Kind() == reflect.Array; t = t.Elem() {
		shape = append(shape, t.Len())
	}
	d := dtype{size: int(t.Size()), bigEndian: nativeIsBig}
	switch k := t.Kind(); {
	case k == reflect.Bool:
		d.kind = boolKind
	case k <= reflect.Int64:
		d.kind = intKind
	case k <= reflect.Uintptr:
		d.kind = uintKind
	case k <= reflect.Float64:
		d.kind = floatKind
	case k <= reflect.Complex128:
		d.kind = complexKind
	case k == reflect.Struct:
		d.kind = recordKind
		for f := range t.Fields() {
			if f.Name != "_" {
				item, shape := layoutOf(f.Type)
				d.fields = append(d.fields, field{f.Name, int(f.Offset), shape, item})
			}
		}
	}
	return d, shape
}

// packed returns the layout that files are written in: little-endian and
// without padding, whose bytes would differ from one run to the next.
func (d dtype) packed() dtype {
	if d.kind != recordKind {
		return dtype{kind: d.kind, size: d.size}
	}
	p := dtype{kind: recordKind}
	for _, f := range d.fields {
		f.offset, f.dtype = p.size, f.packed()
		size, _ := product(f.size, f.shape)
		p.size += size
		p.fields = append(p.fields, f)
	}
	return p
}

// descr formats a packed dtype as a header's "descr".
func (d dtype) descr() string {
	if d.kind != recordKind {
		order := '<'
		if d.size == 1 {
			order = '|'
		}
		return fmt.Sprintf("'%c%c%d'", order, d.kind, d.size)
	}
	fields := make([]string, len(d.fields))
	for i, f := range d.fields {
		shape := ""
		if len(f.shape) > 0 {
			shape = ", " + Tuple(f.shape)
		}
		fields[i] = fmt.Sprintf("('%s', %s%s)", f.name, f.descr(), shape)
	}
	return "[" + strings.Join(fields, ", ") + "]"
}

// String names the dtype in messages.
func (d dtype) String() string {
	switch d.kind {
	case boolKind:
		return "bool"
	case recordKind:
		names := make([]string, len(d.fields))
		for i, f := range d.fields {
			names[i] = strconv.Quote(f.name)
		}
		return "records of " + strings.Join(names, ", ")
	case 'S', 'U':
		return "text"
	case 'M', 'm':
		return "dates or durations"
	case 'V':
		return "raw bytes"
	}
	name := map[byte]string{intKind: "int", uintKind: "uint", floatKind: "float", complexKind: "complex"}[d.kind]
	return name + strconv.Itoa(8*d.size)
}

// product returns factor times all lengths, and whether that fits an int.
func product(factor int, lengths []int) (int, bool) {
	empty := factor == 0
	total := max(factor, 1)
	for _, n := range lengths {
		empty = empty || n == 0
		if n > math.MaxInt/total {
			return 0, false
		}
		total *= max(n, 1)
	}
	if empty {
		return 0, true
	}
	return total, true
}

func parseDtype(v literal) (dtype, error) {
	if v.kind == stringLiteral {
		return parseScalar(v.text)
	}
	if v.kind != listLiteral {
		return dtype{}, errors.New("the type is neither a string nor a list of fields")
	}
	d := dtype{kind: recordKind}
	for i, item := range v.items {
		f, err := parseField(item)
		if err != nil {
			return d, fmt.Errorf("field %d: %w", i+1, err)
		}
		size, fits := product(f.size, f.shape)
		if !fits || size > math.MaxInt-d.size {
			return d, fmt.Errorf("field %d is impossibly large", i+1)
		}
		f.offset = d.size
		d.size += size
		if f.name != "" {
			d.fields = append(d.fields, f)
		}
	}
	return d, nil
}

// parseField interprets (name, type) or (name, type, shape). The name may be
// (title, name), and is empty for padding.
func parseField(v literal) (f field, err error) {
	if v.kind != tupleLiteral || len(v.items) < 2 || len(v.items) > 3 {
		return f, errors.New("it is not a name and a type")
	}
	name := v.items[0]
	if name.kind == tupleLiteral && len(name.items) == 2 {
		name = name.items[1]
	}
	if name.kind != stringLiteral {
		return f, errors.New("its name is not a string")
	}
	f.name = name.text
	if len(v.items) == 3 {
		var ok bool
		f.shape, ok = v.items[2].lengths()
		if !ok {
			return f, errors.New("its shape is not a tuple of numbers")
		}
	}
	f.dtype, err = parseDtype(v.items[1])
	return f, err
}

var scalarPattern = regexp.MustCompile(`^([<>|=]?)([biufcSUVMm])([0-9]{1,8})(\[\w+\])?$`)

func parseScalar(text string) (dtype, error) {
	if strings.HasPrefix(strings.TrimLeft(text, "<>|="), "O") {
		return dtype{}, errors.New("it holds pickled Python objects; save an array of numbers, such as a.astype(float)")
	}
	parts := scalarPattern.FindStringSubmatch(text)
	if parts == nil {
		return dtype{}, fmt.Errorf("%.30q is not a NumPy type", text)
	}
	d := dtype{kind: parts[2][0], bigEndian: parts[1] == ">" || parts[1] != "<" && nativeIsBig}
	d.size, _ = strconv.Atoi(parts[3])
	if d.kind == 'U' {
		d.size *= 4
	}
	return d, nil
}
