package checkpoint

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A layout holds the kind of each part of a state's type, by paths such as
// "state.Walls[].Height". JSON alone does not tell a float32 from a float64, nor
// a field that is empty from one that is missing.
type layout map[string]string

const (
	root = "state"

	structKind  = "struct"
	mapKind     = "map"
	listKind    = "list"
	integerKind = "integer" // of any size, since JSON refuses one that does not fit
	anyKind     = "any"     // an interface, or a type inside itself
	customKind  = "custom"  // a type that reads or writes itself, and answers for that
)

// layoutOf also refuses fields that JSON would drop without a word.
func layoutOf(state any) (layout, error) {
	if state == nil {
		return nil, nil
	}
	l := layout{}
	return l, l.add(root, reflect.TypeOf(state), nil)
}

func writesItself(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func isCustom(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return writesItself(t) || writesItself(p) || p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// add adds a type that lies inside the outer ones.
func (l layout) add(path string, t reflect.Type, outer []reflect.Type) (err error) {
	kind, inner := t.Kind().String(), append(outer, t)
	switch zero := reflect.Zero(t); {
	case writesItself(t):
	case t.Kind() == reflect.Interface || slices.Contains(outer, t):
		kind = anyKind
	case t.Kind() == reflect.Pointer:
		return l.add(path, t.Elem(), inner)
	case t.Kind() == reflect.Struct:
		err = l.addFields(path, t, inner)
	case t.Kind() == reflect.Map:
		err = l.add(path+"[]", t.Elem(), inner)
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		kind, err = listKind, l.add(path+"[]", t.Elem(), inner)
	case zero.CanInt() || zero.CanUint():
		kind = integerKind
	}
	if isCustom(t) {
		kind = customKind
	}
	l[path] = kind
	return err
}

func (l layout) addFields(path string, t reflect.Type, outer []reflect.Type) (err error) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner, pointee := path+"."+cmp.Or(name, f.Name), f.Type
		if pointee.Kind() == reflect.Pointer {
			pointee = pointee.Elem()
		}
		switch {
		case f.Name == "_" || f.Tag.Get("json") == "-":
		case !f.IsExported() && !(f.Anonymous && f.Type.Kind() == reflect.Struct):
			err = errors.Join(err, fmt.Errorf("field %s of the state's type %s would not be saved; export it, or tag it `json:\"-\"`", f.Name, t))
		case f.Anonymous && name == "" && pointee.Kind() == reflect.Struct && !slices.Contains(outer, pointee):
			err = errors.Join(err, l.addFields(path, pointee, append(outer, pointee)))
		case l[inner] != "":
			err = errors.Join(err, fmt.Errorf("two fields are named %s, so they would not both be saved; rename one, or tag it `json:\"-\"`", inner))
		default:
			err = errors.Join(err, l.add(inner, f.Type, outer))
		}
	}
	return err
}

// match reports how the program's layout differs from this saved one, where both
// know a part. A program may well save a map, and resume into a struct.
func (l layout) match(program layout) error {
	var custom []string
	for _, path := range slices.Sorted(maps.Keys(program)) {
		saved, now := l[path], program[path]
		switch {
		case slices.ContainsFunc(custom, func(outer string) bool {
			return strings.HasPrefix(path, outer+".") || strings.HasPrefix(path, outer+"[")
		}):
		case saved == customKind || now == customKind:
			custom = append(custom, path)
		case saved == structKind && now == structKind:
			if was, is := l.fields(path), program.fields(path); !slices.Equal(was, is) {
				return fmt.Errorf("%s was saved with the fields %.500q, and the program has %q", path, was, is)
			}
		case saved != now && isNumber(saved) && isNumber(now):
			return fmt.Errorf("%s was saved as %s, and the program has %s", path, saved, now)
		}
	}
	return nil
}

func isNumber(kind string) bool { return kind == integerKind || kind == "float32" || kind == "float64" }

// fields returns the sorted names of a struct's fields.
func (l layout) fields(path string) (names []string) {
	for inner := range l {
		if name, ok := strings.CutPrefix(inner, path+"."); ok && !strings.ContainsAny(name, ".[") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
