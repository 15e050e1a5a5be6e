package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

func encodeState(state any) (json.RawMessage, layout, error) {
	l, err := layoutOf(state)
	if err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(state)
	if err != nil {
		return nil, nil, fmt.Errorf("the state: %w", err)
	}
	return text, l, nil
}

// decodeState fills *state, unless state is nil. It fails unless *state then holds
// all that was saved, and nothing else, and leaves *state as it was if it does.
func (m manifest) decodeState(state any) error {
	if state == nil {
		return nil
	}
	var old backup
	old.add(reflect.ValueOf(state))
	if err := m.decode(state); err != nil {
		old.restore()
		return fmt.Errorf("its state does not fit %T: %w", state, err)
	}
	return nil
}

func (m manifest) decode(state any) error {
	program, _ := layoutOf(state) // a field that cannot be saved is for Save to refuse
	if err := m.Layout.match(program); err != nil {
		return err
	}
	empty(reflect.ValueOf(state))
	decoder := json.NewDecoder(bytes.NewReader(m.State))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(state); err != nil {
		return err
	}
	// Not every checkpoint has a layout, so the values must survive another save.
	again, err := json.Marshal(state)
	if err != nil || bytes.Equal(again, m.State) {
		return err
	}
	return comparison{m.Layout, program}.values(root, tree(m.State), tree(again))
}

// empty clears what JSON is about to fill. Otherwise a map would keep its other
// keys, and a field that was omitted for being empty its value.
func empty(v reflect.Value) {
	if !v.IsValid() || isCustom(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		empty(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
				empty(v.Field(i))
			}
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			empty(v.Index(i))
		}
		if v.Kind() == reflect.Slice && v.CanSet() {
			v.SetLen(0)
		}
	case reflect.Map:
		if v.CanSet() {
			v.Clear()
		}
	default:
		if v.CanSet() {
			v.SetZero()
		}
	}
}

// A backup undoes what empty and JSON do to a state. They work in place, since a state
// may hold pointers that the program keeps, and values that decode themselves.
type backup []func()

func (b backup) restore() {
	for _, undo := range b {
		undo()
	}
}

func (b *backup) add(v reflect.Value) {
	if !v.IsValid() {
		return
	}
	custom := isCustom(v.Type())
	if v.CanSet() && (v.Kind() != reflect.Struct || custom) {
		old := reflect.New(v.Type()).Elem()
		old.Set(v)
		*b = append(*b, func() { v.Set(old) })
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		b.add(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); !custom && (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
				b.add(v.Field(i))
			}
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			b.add(v.Index(i))
		}
	case reflect.Map:
		if v.CanSet() && !v.IsNil() {
			entries := reflect.MakeMap(v.Type())
			copyEntries(entries, v)
			*b = append(*b, func() {
				v.Clear()
				copyEntries(v, entries)
			})
		}
	}
}

func copyEntries(to, from reflect.Value) {
	for key, value := range from.Seq2() {
		to.SetMapIndex(key, value)
	}
}

// tree returns the value of valid JSON, with numbers as they are written.
func tree(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// A comparison finds where a resumed state differs from the saved one.
type comparison struct{ saved, program layout }

func (c comparison) values(path string, saved, resumed any) error {
	if c.program[path] == customKind || c.saved[path] == customKind {
		return nil
	}
	if reflect.TypeOf(saved) != reflect.TypeOf(resumed) {
		return fmt.Errorf("%s was saved as %.40s, which the program would read as %.40s", path, jsonOf(saved), jsonOf(resumed))
	}
	switch resumed := resumed.(type) {
	case map[string]any:
		return c.objects(path, saved.(map[string]any), resumed)
	case []any:
		if len(saved.([]any)) != len(resumed) {
			return fmt.Errorf("%s was saved with %d elements, and the program's has %d", path, len(saved.([]any)), len(resumed))
		}
		for i, element := range saved.([]any) {
			if err := c.values(path+"[]", element, resumed[i]); err != nil {
				return err
			}
		}
	case json.Number:
		if saved != resumed {
			return fmt.Errorf("%s was saved as %.40s, which the program would read as %s", path, saved, resumed)
		}
	}
	return nil
}

func (c comparison) objects(path string, saved, resumed map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(resumed)) {
		inner := path + "." + key
		if c.program[path] == mapKind {
			inner = path + "[]"
		}
		old, ok := saved[key]
		if ok {
			if err := c.values(inner, old, resumed[key]); err != nil {
				return err
			}
		} else if c.saved[inner] == "" { // or else it was omitted for being empty
			return fmt.Errorf("it holds the fields %.200s, and the program also has %q",
				cmp.Or(strings.Join(slices.Sorted(maps.Keys(saved)), ", "), "{}"), strings.TrimPrefix(inner, root+"."))
		}
	}
	return nil
}

func jsonOf(value any) []byte {
	text, _ := json.Marshal(value) // it came from JSON
	return text
}
