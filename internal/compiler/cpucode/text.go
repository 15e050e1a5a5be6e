package cpucode

import (
	"fmt"
	"strings"
)

// text is indented lines of C.
type text struct {
	lines []string
	depth int
}

func (t *text) line(format string, args ...any) {
	t.lines = append(t.lines, strings.Repeat("\t", t.depth)+fmt.Sprintf(format, args...))
}

// open writes head, and what inside writes between braces.
func (t *text) open(head string, inside func()) {
	t.line("%s{", head)
	t.depth++
	inside()
	t.depth--
	t.line("}")
}

func cBool(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

// names numbers the things of the IR in order of appearance.
type names map[any]int

func (n names) of(prefix string, thing any) string {
	if n[thing] == 0 {
		n[thing] = len(n) + 1
	}
	return fmt.Sprint(prefix, n[thing])
}
