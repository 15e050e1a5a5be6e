package machinefile

import (
	"bytes"
	"fmt"
	"regexp"
)

// The TOML library copies the whole path of a key for each key below it, so long
// or deep keys would cost time and memory in the square of the file's size. A
// machine file needs two parts to a key, and three levels of brackets.
const (
	mostMiB      = 1
	mostKeyBytes = 64
	mostKeyParts = 4
	mostDepth    = 4
)

// token matches a comment, a string, a run of other characters, or one mark.
var token = regexp.MustCompile(`#.*|"""(?s:\\.|.)*?(?:"{3,5}|$)|'''(?s:.)*?(?:'{3,5}|$)|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|[^\s#"'\[\]{}=,.]+|[\n\[\]{}=,.]`)

// checkKeys refuses text whose keys are beyond the limits.
func checkKeys(text []byte) error {
	depth, dots, size := 0, 0, 0 // the last two since the latest mark
	for _, at := range token.FindAllIndex(text, -1) {
		var problem string
		switch mark := text[at[0]]; mark {
		case '#':
		case '[', '{', ']', '}', '=', ',', '\n':
			if size > mostKeyBytes && (mark == '=' || mark == ']') {
				problem = fmt.Sprintf("a key is longer than the limit of %d bytes", mostKeyBytes)
			}
			if mark == '[' || mark == '{' {
				depth++
			} else if mark == ']' || mark == '}' {
				depth--
			}
			dots, size = 0, 0
		case '.':
			dots++
		default:
			size += at[1] - at[0]
		}
		if dots >= mostKeyParts {
			problem = fmt.Sprintf("a key has more than the limit of %d parts, or a value lacks its quotes", mostKeyParts)
		} else if depth > mostDepth {
			problem = fmt.Sprintf("brackets nest deeper than the limit of %d", mostDepth)
		}
		if problem != "" {
			return fmt.Errorf("line %d: %s", 1+bytes.Count(text[:at[0]], []byte("\n")), problem)
		}
	}
	return nil
}
