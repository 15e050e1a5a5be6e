package celeritytest

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// A comparison walks two values side by side. Unlike reflect.DeepEqual it tells
// −0 from +0 and takes NaN for NaN, and it says where and how often they differ.
type comparison struct {
	path      []any // field names, indices and map keys down to the current values
	seen      map[[2]uintptr]bool
	values    int
	different int
	first     string
}

// compare describes how two values of one type differ, or returns "".
func compare(got, want reflect.Value) string {
	c := comparison{seen: map[[2]uintptr]bool{}}
	c.walk(got, want)
	if c.different <= 1 {
		return c.first
	}
	return fmt.Sprintf("%s; %d of %d values differ", c.first, c.different, c.values)
}

func (c *comparison) walk(got, want reflect.Value) {
	switch got.Kind() {
	case reflect.Struct:
		for i := range got.NumField() {
			c.descend(got.Type().Field(i).Name, got.Field(i), want.Field(i))
		}
	case reflect.Array, reflect.Slice:
		if got.Len() != want.Len() {
			c.differ("has length %d, not %d", got.Len(), want.Len())
			return
		}
		for i := range got.Len() {
			c.descend(i, got.Index(i), want.Index(i))
		}
	case reflect.Map:
		c.walkMap(got, want)
	case reflect.Pointer, reflect.Interface:
		c.walkIndirect(got, want)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer: // these are not results
	default:
		if same(got, want) {
			c.values++
		} else {
			c.differ("is %s, not %s", format(got), format(want))
		}
	}
}

func (c *comparison) descend(step any, got, want reflect.Value) {
	c.path = append(c.path, step)
	c.walk(got, want)
	c.path = c.path[:len(c.path)-1]
}

func (c *comparison) walkMap(got, want reflect.Value) {
	if got.Len() != want.Len() {
		c.differ("has %d keys, not %d", got.Len(), want.Len())
		return
	}
	keys := want.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	for _, key := range keys {
		if value := got.MapIndex(key); value.IsValid() {
			c.descend(key, value, want.MapIndex(key))
		} else {
			c.differ("lacks the key %v", key)
		}
	}
}

func (c *comparison) walkIndirect(got, want reflect.Value) {
	if got.IsNil() || want.IsNil() || got.Elem().Type() != want.Elem().Type() {
		if !got.IsNil() || !want.IsNil() {
			c.differ("is %#v, not %#v", got, want)
		}
		return
	}
	if got.Kind() == reflect.Pointer {
		pair := [2]uintptr{got.Pointer(), want.Pointer()}
		if c.seen[pair] {
			return // a cycle
		}
		c.seen[pair] = true
		defer delete(c.seen, pair)
	}
	c.walk(got.Elem(), want.Elem())
}

func (c *comparison) differ(format string, args ...any) {
	c.values++
	c.different++
	if c.different > 1 {
		return
	}
	c.first = "result"
	for _, step := range c.path {
		if name, ok := step.(string); ok {
			c.first += "." + name
		} else {
			c.first += fmt.Sprintf("[%v]", step)
		}
	}
	c.first += " " + fmt.Sprintf(format, args...)
}

func same(a, b reflect.Value) bool {
	switch {
	case a.CanFloat():
		return sameFloat(a.Float(), b.Float())
	case a.CanComplex():
		x, y := a.Complex(), b.Complex()
		return sameFloat(real(x), real(y)) && sameFloat(imag(x), imag(y))
	}
	return a.Equal(b)
}

func sameFloat(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func format(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Float32:
		return fmt.Sprintf("%v (%#08x)", v, math.Float32bits(float32(v.Float())))
	case reflect.Float64:
		return fmt.Sprintf("%v (%#016x)", v, math.Float64bits(v.Float()))
	case reflect.String:
		return fmt.Sprintf("%q", v)
	}
	return fmt.Sprint(v)
}
