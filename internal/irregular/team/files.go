package team

import (
	"io"

	"github.com/celerity-go/celerity/internal/files/bufferio"
)

// Scan has each rank read a file once, for all the members that it plays. The reader is told how
// to cut so many records into their parts. Scan returns what the reader does, and which of
// those parts is this member's.
func Scan[F any](m *Member, path string, read func(in io.Reader, keep func(count int) []int) (F, error)) (_ F, part int, _ error) {
	type outcome struct {
		file F
		err  error
	}
	found := Once(m, func() (o outcome) {
		in, _, err := bufferio.Open(path)
		if err != nil {
			return outcome{err: err}
		}
		defer in.Close()
		o.file, o.err = read(in, func(count int) []int { return Even(m, count)[m.first : m.last+1] })
		return outcome{o.file, bufferio.Cause(o.err)}
	})
	return found.file, m.Number - m.first, Agree(m, found.err, 0)
}
