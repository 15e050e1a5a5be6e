package trace_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a buffer takes all
	w.Close()
	return out.String()
}

func TestATraceThatWouldCostMoreThanItsFileIsRefused(t *testing.T) {
	const mebibyte = 1 << 20
	ranks := strings.Repeat(`{"devices":1024},`, 5000) + `{"devices":1}`
	for _, c := range []struct{ start, repeated, want string }{
		{`{"a":"`, strings.Repeat("a", mebibyte), "longer than the limit of 16 MiB"},
		{zipped(`{"traceEvents":[`), zipped(strings.Repeat(" ", mebibyte)), "longer than the limit of 16 MiB"},
		{zipped(`{"traceEvents":[`), zipped(`{"name":"` + strings.Repeat("a", mebibyte) + `"},`), "more than 128 times its size"},
		{`{"celerity":{"version":1,"ranks":[` + ranks + `]},"traceEvents":[]}`, "", "claims 5115000 more devices"},
	} {
		var in io.Reader = strings.NewReader(c.start)
		if c.repeated != "" {
			in = io.MultiReader(in, &endless{text: c.repeated})
		}
		if _, err := trace.Read(in); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
