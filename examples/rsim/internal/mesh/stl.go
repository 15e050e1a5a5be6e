package mesh

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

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
		corners[i], err = vertex(c)
		if err != nil {
			return err
		}
	}
	return s.addTriangle(corners[0], corners[1], corners[2])
}

// stlKeywords are the parts of STL's keywords. Exporters split and join them at
// will: "end solid", "outerloop", "endsolidroom".
var stlKeywords = []string{"vertex", "end", "loop", "outer", "facet", "normal", "solid", "color"}

// cutKeyword returns the part that a word starts with, if any, and the rest of the word.
func cutKeyword(word string) (keyword, rest string) {
	for _, keyword := range stlKeywords {
		if len(word) >= len(keyword) && strings.EqualFold(word[:len(keyword)], keyword) {
			rest = word[len(keyword):]
			if keyword == "end" || keyword == "outer" {
				rest = strings.TrimLeft(rest, "_-")
			}
			return keyword, rest
		}
	}
	return "", word
}

// An stlReader is the state of reading a text STL.
type stlReader struct {
	*soup
	corners []geom.Vec // of the open loop
	closing bool       // the latest keyword was "end"
	ended   bool       // the latest were "end" and "solid"
}

func (s *soup) readTextSTL(text string) error {
	stl, last := stlReader{soup: s}, 0
	for line, words := range statements(text) {
		if err := stl.readLine(words); err != nil {
			return atLine(line, err)
		}
		last = line
	}
	if !stl.ended {
		return atLine(last, errors.New(`the file ends without "endsolid": it is cut short`))
	}
	return nil
}

func (s *stlReader) readLine(words []string) error {
	if len(words) > maxWords {
		return fmt.Errorf("it has more than %d words, which is the limit", maxWords)
	}
	for len(words) > 0 {
		keyword, rest := cutKeyword(words[0])
		if keyword == "" {
			return fmt.Errorf("%.40q is not a word of STL", words[0])
		}
		words[0] = rest
		if rest == "" {
			words = words[1:]
		}
		count := 0 // of the words that belong to the keyword
		switch keyword {
		case "vertex", "normal", "color":
			for count < len(words) && !startsKeyword(words[count]) {
				count++
			}
		case "solid": // its name may be any words, but for the start of a facet
			for count < len(words) && !strings.HasPrefix(strings.ToLower(strings.Join(words[count:min(count+2, len(words))], "")), "facetnormal") {
				count++
			}
		}
		if err := s.take(keyword, words[:count]); err != nil {
			return err
		}
		words = words[count:]
	}
	return nil
}

func startsKeyword(word string) bool {
	keyword, _ := cutKeyword(word)
	return keyword != ""
}

func (s *stlReader) take(keyword string, arguments []string) (err error) {
	closing := s.closing
	s.closing, s.ended = keyword == "end", closing && keyword == "solid"
	switch {
	case keyword == "end":
	case keyword == "vertex" && len(s.corners) == maxCorners:
		return errTooManyCorners
	case keyword == "vertex":
		v, err := parseVertex(arguments)
		s.corners = append(s.corners, v)
		return err
	case keyword == "loop" && closing && len(s.corners) < 3:
		return fmt.Errorf("the facet has %d vertices, and needs 3", len(s.corners))
	case keyword == "loop" && closing:
		err, s.corners = s.addPolygon(s.corners), nil
	case s.corners != nil:
		return errors.New(`"endloop" is missing`)
	}
	return err
}
