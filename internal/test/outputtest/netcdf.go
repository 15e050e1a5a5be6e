package outputtest

import (
	"encoding/binary"
	"os"
	"testing"
)

// A NetCDFFile is a file in one of the classic 64-bit formats, whose attributes are all text.
type NetCDFFile struct {
	Version    int
	Attributes map[string]string
	Variables  map[string]NetCDFVariable
}

// A NetCDFVariable has its values in row-major order.
type NetCDFVariable struct {
	Type       string
	Dimensions []string
	Attributes map[string]string
	Values     []float64
}

var netCDFTypes = map[int]struct {
	name  string
	width int
}{1: {"Int8", 1}, 3: {"Int16", 2}, 4: {"Int32", 4}, 5: {"Float32", 4}, 6: {"Float64", 8}, 10: {"Int64", 8}, 11: {"UInt64", 8}}

// A cursor reads a header. It panics at the end of the file.
type cursor struct {
	rest  []byte
	width int // of a count
}

func (c *cursor) number(width int) (n int) {
	for _, b := range c.rest[:width] {
		n = n<<8 | int(b)
	}
	c.rest = c.rest[width:]
	return n
}

func (c *cursor) count() int { return c.number(c.width) }

func (c *cursor) list() int {
	c.number(4)
	return c.count()
}

func (c *cursor) text() string {
	n := c.count()
	text := string(c.rest[:n])
	c.rest = c.rest[(n+3)/4*4:]
	return text
}

func (c *cursor) attributes() (all map[string]string) {
	for range c.list() {
		if all == nil {
			all = map[string]string{}
		}
		name := c.text()
		c.number(4)
		all[name] = c.text()
	}
	return all
}

// NetCDF reads a file whose first dimension grows.
func NetCDF(t testing.TB, path string) NetCDFFile {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	f := NetCDFFile{Version: int(data[3]), Variables: map[string]NetCDFVariable{}}
	c := cursor{data[4:], map[int]int{2: 4, 5: 8}[f.Version]}
	records := c.count()
	var names []string
	var lengths []int
	for range c.list() {
		names, lengths = append(names, c.text()), append(lengths, c.count())
	}
	f.Attributes = c.attributes()
	type place struct{ offset, bytes, times int }
	places, recordSize := map[string]place{}, 0
	for range c.list() {
		name, v, p := c.text(), NetCDFVariable{}, place{bytes: 1, times: 1}
		for range c.count() {
			id := c.count()
			v.Dimensions, p.bytes = append(v.Dimensions, names[id]), p.bytes*max(lengths[id], 1)
		}
		v.Attributes = c.attributes()
		kind := netCDFTypes[c.number(4)]
		if size := c.count(); v.Dimensions[0] == names[0] {
			p.times, recordSize = records, recordSize+size
		}
		v.Type, p.bytes, p.offset = kind.name, p.bytes*kind.width, c.number(8)
		if v.Attributes["_Unsigned"] == "true" {
			v.Type = "U" + v.Type
		}
		f.Variables[name], places[name] = v, p
	}
	for name, p := range places {
		v := f.Variables[name]
		for i := range p.times {
			v.Values = append(v.Values, decoders[v.Type](data[p.offset+i*recordSize : len(data) : len(data)][:p.bytes], binary.BigEndian)...)
		}
		f.Variables[name] = v
	}
	return f
}
