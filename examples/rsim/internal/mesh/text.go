package mesh

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

const maxWords = 1 + maxCorners

// decode follows a byte-order mark, if there is one, and removes it.
func decode(data []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data
	}
	return text
}

// statements yields the words of each line that has any, the first in lower
// case, with the line's number. It drops comments, and joins a vertex or face
// that ends in a backslash to the next line. Of a longer line it keeps one word
// more than maxWords.
func statements(text string) iter.Seq2[int, []string] {
	// Files that were joined together have byte-order marks in the middle.
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\uFEFF", "", "\x1a", "").Replace(text)
	return func(yield func(int, []string) bool) {
		var words []string
		number := 0
		for line := range strings.SplitSeq(text+"\n", "\n") {
			number++
			line, _, _ = strings.Cut(line, "#")
			line, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
			for word := range strings.FieldsSeq(line) {
				if len(words) > maxWords {
					break
				}
				words = append(words, word)
			}
			if len(words) == 0 {
				continue
			}
			words[0] = strings.ToLower(words[0])
			if continued && (words[0] == "v" || words[0] == "f") { // elsewhere it may end a Windows path
				continue
			}
			if !yield(number, words) {
				return
			}
			words = words[:0]
		}
	}
}

// parseVertex reads three coordinates, and ignores a weight or colour after
// them. Some exporters follow the locale and write decimal commas.
func parseVertex(words []string) (geom.Vec, error) {
	var c [3]float64
	if len(words) < len(c) {
		return geom.Vec{}, fmt.Errorf("a vertex needs 3 coordinates with spaces between them, and this one has %d", len(words))
	}
	for i := range c {
		var err error
		c[i], err = strconv.ParseFloat(strings.Replace(words[i], ",", ".", 1), 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return geom.Vec{}, fmt.Errorf("the coordinate %.40q is not a number", words[i])
		}
	}
	return vertex(c)
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
