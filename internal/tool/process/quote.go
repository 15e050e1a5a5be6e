package process

import (
	"regexp"
	"strings"
)

var plain = regexp.MustCompile(`^[\w@%+:,./-][\w@%+:,./=-]*$`)

// Quote returns one word that a POSIX shell reads back unchanged. Unlike go-shellquote, it also protects a leading #.
func Quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Join returns a command line.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
