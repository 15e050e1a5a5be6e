// Package textfile reads the small text files that users give to programs and to the tool.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode follows a byte-order mark, which Windows' editors and shells write, and removes it.
func Decode(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// Read returns the text of a file. It stops at a limit, since a wrong path may
// name a file that is huge or endless.
func Read(path string, limitMiB int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(Decode(f), int64(limitMiB)<<20+1))
	if len(text) > limitMiB<<20 {
		return nil, fmt.Errorf("%s is too long: the limit for such a file is %d MiB", path, limitMiB)
	}
	return text, err
}
