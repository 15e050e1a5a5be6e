package checkpoint

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

func encodeState(state any) (json.RawMessage, error) {
	if state != nil {
		if err := checkExported(reflect.TypeOf(state), map[reflect.Type]bool{}); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(state)
	if err != nil {
		return nil, fmt.Errorf("the state: %w", err)
	}
	return text, nil
}

// checkExported refuses fields that JSON would drop without a word.
func checkExported(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkExported(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name == "_" || f.Tag.Get("json") == "-" {
				continue
			}
			if !f.IsExported() && !(f.Anonymous && f.Type.Kind() == reflect.Struct) {
				return fmt.Errorf("field %s of the state's type %s would not be saved; export it, or tag it `json:\"-\"`", f.Name, t)
			}
			if err := checkExported(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// decodeState fills *state, unless state is nil.
func decodeState(text json.RawMessage, state any) error {
	if state == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(state); err != nil {
		return fmt.Errorf("its state does not fit %T: %w", state, err)
	}
	return nil
}
