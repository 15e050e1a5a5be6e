package outputtest

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// A VTKFrame is a file that the index of a series lists.
type VTKFrame struct {
	Time float64 `xml:"timestep,attr"`
	File string  `xml:"file,attr"`
	// Attributes has those of each element but the arrays, by names such as "ImageData.Origin".
	Attributes map[string]string `xml:"-"`
	// Arrays has the appended arrays, by names such as "PointData.u".
	Arrays map[string]VTKArray `xml:"-"`
}

// A VTKArray is an array of tuples.
type VTKArray struct {
	Type       string
	Components int
	Values     []float64
}

// VTK reads all frames of the series in a folder.
func VTK(t testing.TB, dir string) []VTKFrame {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "series.pvd"))
	must(t, err)
	var index struct {
		Frames []VTKFrame `xml:"Collection>DataSet"`
	}
	must(t, xml.Unmarshal(text, &index))
	for i := range index.Frames {
		index.Frames[i].read(t, dir)
	}
	return index.Frames
}

func (f *VTKFrame) read(t testing.TB, dir string) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(dir, f.File))
	must(t, err)
	text, data, _ := bytes.Cut(file, []byte("<AppendedData"))
	_, data, _ = bytes.Cut(data, []byte("_"))
	if !bytes.HasSuffix(data, []byte("</VTKFile>\n")) {
		t.Fatalf("%s has no end", f.File)
	}
	f.Attributes, f.Arrays = map[string]string{}, map[string]VTKArray{}
	decoder, parent := xml.NewDecoder(bytes.NewReader(append(bytes.Clone(text), "</VTKFile>"...))), ""
	for {
		token, err := decoder.Token()
		must(t, err)
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "VTKFile" {
			return
		}
		element, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		attributes := map[string]string{}
		for _, a := range element.Attr {
			attributes[a.Name.Local] = a.Value
		}
		if element.Name.Local != "DataArray" {
			parent = element.Name.Local
			for name, value := range attributes {
				f.Attributes[parent+"."+name] = value
			}
		} else if attributes["format"] == "appended" {
			offset, _ := strconv.Atoi(attributes["offset"])
			components, _ := strconv.Atoi(attributes["NumberOfComponents"])
			raw := data[offset+8:][:binary.LittleEndian.Uint64(data[offset:])]
			f.Arrays[parent+"."+attributes["Name"]] = VTKArray{attributes["type"], components, decoders[attributes["type"]](raw, binary.LittleEndian)}
		}
	}
}
