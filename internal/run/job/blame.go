package job

import (
	"errors"
	"strings"
	"time"

	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A mistake of the program, such as a bad flag or a use after Free, is usually
// made on every rank, and naming one would mislead. So rank 0 reports it without
// a rank. headStart is how long the others wait for that before they report their own.
const headStart = 300 * time.Millisecond

// unplaced is an error that is reported without a rank. Only the text of an error
// travels between processes, so the text starts with a mark.
type unplaced struct{ error }

func (u unplaced) Error() string { return transport.AnyRank + u.error.Error() }

// closeWith ends a rank's part with an error, or none, and returns the job's
// verdict. ofProgram says that the error does not stem from executing a task.
func closeWith(net transport.Transport, err error, ofProgram bool) error {
	info := net.Info()
	for start := time.Now(); ofProgram && info.Rank != 0 && time.Since(start) < headStart; time.Sleep(time.Millisecond) {
		if _, news := net.Poll(nil); news != nil {
			break
		}
	}
	_, marked := err.(unplaced)
	blamesNoRank := ofProgram && info.Rank == 0 || errors.Is(err, agreement.ErrDiverged)
	if blamesNoRank && !marked && info.Ranks > 1 {
		err = unplaced{err}
	}
	return plain(net.Close(err))
}

// plain returns a verdict as the user is to see it, without the mark of an unplaced error.
func plain(verdict error) error {
	if own, ok := verdict.(unplaced); ok {
		return own.error
	}
	if f, ok := verdict.(*transport.Failure); ok {
		if own, ok := f.Err.(unplaced); ok {
			return own.error
		}
		if text, ok := strings.CutPrefix(f.Err.Error(), transport.AnyRank); ok {
			return errors.New(text)
		}
	}
	return verdict
}
