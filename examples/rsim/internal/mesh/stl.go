package mesh

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// A binary STL is a header that ends in a count, and that many records of a
// normal, three corners and two spare bytes.
const (
	stlHeader = 84
	stlRecord = 50
)

func stlCount(data []byte) int64 { return int64(binary.LittleEndian.Uint32(data[stlHeader-4:])) }

func fitsBinarySTL(data []byte) bool {
	return len(data) >= stlHeader && int64(len(data)) == stlHeader+stlRecord*stlCount(data)
}

func (s *soup) readBinarySTL(data []byte) error {
	if len(data) < stlHeader {
		return fmt.Errorf("the file is not text, and its %d bytes are too few for a binary STL", len(data))
	}
	claimed, records := stlCount(data), data[stlHeader:]
	held := int64(len(records) / stlRecord)
	// Padding is harmless, but records beyond the count may be walls.
	if claimed > held || claimed < held && len(bytes.Trim(records[claimed*stlRecord:], "\x00")) > 0 {
		return fmt.Errorf("the header claims %d triangles, but the file's %d bytes hold %d: it is cut short, damaged, or neither STL nor OBJ", claimed, len(data), held)
	}
	for i := range int(claimed) {
		if err := s.addSTLRecord(records[i*stlRecord:]); err != nil {
			return fmt.Errorf("triangle %d, at byte %d: %w", i+1, stlHeader+i*stlRecord, err)
		}
	}
	return nil
}

func (s *soup) addSTLRecord(record []byte) (err error) {
	var corners [3]geom.Vec
	for i := range corners {
		var c [3]float64
		for axis := range c {
			c[axis] = float64(math.Float32frombits(binary.LittleEndian.Uint32(record[12*(i+1)+4*axis:])))
		}
		if corners[i], err = vertex(c); err != nil {
			return err
		}
	}
	return s.addTriangle(corners[0], corners[1], corners[2])
}

func (s *soup) readTextSTL(text string) error {
	var corners []geom.Vec
	ended, last := false, 0
	for line, words := range statements(text) {
		var err error
		switch words[0] {
		case "vertex":
			var v geom.Vec
			v, err = parseVertex(words[1:])
			corners = append(corners, v)
		case "endloop":
			if len(corners) < 3 {
				return atLine(line, fmt.Errorf("the facet has %d vertices, and needs 3", len(corners)))
			}
			err = s.addPolygon(corners)
			corners = nil
		case "solid", "facet", "outer", "color", "endfacet", "endsolid":
			if corners != nil {
				err = errors.New(`"endloop" is missing`)
			}
		default:
			err = fmt.Errorf("%.40q is not a word of STL", words[0])
		}
		if err != nil {
			return atLine(line, err)
		}
		ended, last = words[0] == "endsolid", line
	}
	if !ended {
		return atLine(last, errors.New(`the file ends without "endsolid": it is cut short`))
	}
	return nil
}
