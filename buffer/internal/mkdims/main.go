// Mkdims writes the buffer and accessor types of each dimension from one
// template. A single type that is generic over the dimension would lose the
// compile-time check of an accessor's arity, and runs half as fast.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

//go:embed dims.tmpl
var source string

type dims struct{ N int }

func (d dims) Index() string { return strings.Join([]string{"i", "j", "k"}[:d.N], ", ") }

func (d dims) Lengths() string {
	return []string{"n", "rows, columns", "planes, rows, columns"}[d.N-1]
}

// Adjusted passes each index through a method of its axis.
func (d dims) Adjusted(method string) string {
	indices := strings.Split(d.Index(), ", ")
	for axis, i := range indices {
		indices[axis] = fmt.Sprintf("x.a.View.Axes[%d].%s(%s)", axis, method, i)
	}
	return strings.Join(indices, ", ")
}

// Last is the number of the last axis.
func (d dims) Last() int { return d.N - 1 }

// Outer is the indices before the last one, each followed by a comma.
func (d dims) Outer() string { return []string{"", "i, ", "i, j, "}[d.N-1] }

// An accessor is one of the three accessor types of a dimension.
type accessor struct {
	dims
	Name          string
	Reads, Writes bool
	Doc           string
}

func (d dims) Accessors() []accessor {
	return []accessor{
		{d, "Read", true, false, "reads"},
		{d, "Write", false, true, "writes"},
		{d, "ReadWrite", true, true, "reads and writes"},
	}
}

func main() {
	t := template.Must(template.New("dims").Parse(source))
	for n := 1; n <= 3; n++ {
		var text bytes.Buffer
		if err := t.Execute(&text, dims{n}); err != nil {
			log.Fatal(err)
		}
		formatted, err := format.Source(text.Bytes())
		if err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(fmt.Sprintf("dims%d.go", n), formatted, 0o666); err != nil {
			log.Fatal(err)
		}
	}
}
