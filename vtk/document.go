package vtk

import (
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/output"
)

const (
	declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	ending      = "\n  </AppendedData>\n</VTKFile>\n"
	// Each array's data follows a count of its bytes, which takes this many itself.
	countBytes = 8
)

// A document is the file of a frame: XML that describes the arrays, and then their raw
// data. All ranks compose it alike, and so know where their parts go.
type document struct {
	time      float64
	kind      string // of the dataset, such as "ImageData"
	extension string
	text      []byte
	arrays    []output.Array // with offsets from the end of the text
	size      int64          // of their data
	free      func()         // releases the buffers that the dataset has made for them
	counts    []count
}

// compose has a dataset describe itself, and ends the text.
func (d *document) compose(data Dataset) error {
	if v := reflect.ValueOf(data); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("the dataset is nil")
	}
	if err := data.describe(d); err != nil {
		return err
	}
	d.printf("    </Piece>\n  </%s>\n  <AppendedData encoding=\"raw\">\n   _", d.kind)
	return nil
}

func (d *document) printf(format string, args ...any) { d.text = fmt.Appendf(d.text, format, args...) }

// begin opens the element of a kind of dataset, and that of its one piece. Each gets
// the given attributes, which start with a space.
func (d *document) begin(kind, extension, attributes, pieceAttributes string) {
	d.kind, d.extension = kind, extension
	d.printf("%s<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n", declaration, kind)
	d.printf("  <%s%s>\n    <FieldData>\n", kind, attributes)
	for _, name := range []string{"TimeValue", "TIME"} { // VTK looks for the first, and VisIt for the second
		d.printf("      <DataArray type=\"Float64\" Name=\"%s\" NumberOfTuples=\"1\" format=\"ascii\">%v</DataArray>\n", name, d.time)
	}
	d.printf("    </FieldData>\n    <Piece%s>\n", pieceAttributes)
}

// numberTypes has VTK's name and the width of each kind of number.
var numberTypes = map[reflect.Kind]struct {
	name  string
	width int
}{
	reflect.Bool: {"UInt8", 1}, reflect.Float32: {"Float32", 4}, reflect.Float64: {"Float64", 8},
	reflect.Int8: {"Int8", 1}, reflect.Int16: {"Int16", 2}, reflect.Int32: {"Int32", 4}, reflect.Int64: {"Int64", 8},
	reflect.Uint8: {"UInt8", 1}, reflect.Uint16: {"UInt16", 2}, reflect.Uint32: {"UInt32", 4}, reflect.Uint64: {"UInt64", 8},
}

// An array is a DataArray. Each of its tuples has one number from each column.
type array struct {
	name    string
	kind    reflect.Kind
	columns []output.Column
}

// A count is the number of bytes of a DataArray, and where it stands.
type count struct{ offset, bytes int64 }

// add adds an array with a tuple for each index of a box.
func (d *document) add(a array, box grid.Box) {
	d.open(a)
	d.extend(a, box)
}

// open adds an array that has no tuples yet.
func (d *document) open(a array) {
	d.printf("        <DataArray type=\"%s\" Name=\"%s\" NumberOfComponents=\"%d\" format=\"appended\" offset=\"%d\"/>\n",
		numberTypes[a.kind].name, escape(a.name), len(a.columns), d.size)
	d.counts, d.size = append(d.counts, count{offset: d.size}), d.size+countBytes
}

// extend gives the latest array a tuple for each index of a box.
func (d *document) extend(a array, box grid.Box) {
	data := output.Array{Offset: d.size, Box: box, Columns: a.columns, Width: numberTypes[a.kind].width}
	d.arrays, d.size = append(d.arrays, data), d.size+data.Size()
	d.counts[len(d.counts)-1].bytes += data.Size()
}

// addAll adds an element, such as PointData, with some arrays. A viewer shows the first
// scalar and the first vector unless it is told otherwise.
func (d *document) addAll(element string, arrays []array, box grid.Box) {
	d.addEach(element, arrays, func(i int) { d.add(arrays[i], box) })
}

// addEach is addAll with a function that adds array i.
func (d *document) addEach(element string, arrays []array, add func(i int)) {
	d.printf("      <%s", element)
	for _, role := range []struct {
		name       string
		components int
	}{{"Scalars", 1}, {"Vectors", 3}} {
		for _, a := range arrays {
			if len(a.columns) == role.components {
				d.printf(" %s=\"%s\"", role.name, escape(a.name))
				break
			}
		}
	}
	d.printf(">\n")
	for i := range arrays {
		add(i)
	}
	d.printf("      </%s>\n", element)
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder does not fail
	return escaped.String()
}

// write writes all but the arrays' data, and returns where that begins.
func (d *document) write(f *os.File) (base int64, err error) {
	base = int64(len(d.text))
	err = f.Truncate(base + d.size + int64(len(ending)))
	put := func(bytes []byte, offset int64) {
		if err == nil {
			_, err = f.WriteAt(bytes, offset)
		}
	}
	put(d.text, 0)
	for _, c := range d.counts {
		put(binary.LittleEndian.AppendUint64(nil, uint64(c.bytes)), base+c.offset)
	}
	put([]byte(ending), base+d.size)
	return base, err
}
