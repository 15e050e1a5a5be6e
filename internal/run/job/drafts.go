package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/celerity-go/celerity/internal/transport"
)

// namedLosses is how many unsaved files an error lists by name.
const namedLosses = 8

// discardDrafts removes what a failed run has half written, and adds the lost
// saves to its error. Only rank 0 lists them: it gives finished files their final
// names, and the other ranks may not have heard which of them it has named.
func (r *rank) discardDrafts(failure error) error {
	lost := r.stream.Saves.Discard()
	if r.Number == 0 && r.job.recorder != nil {
		r.job.recorder.Discard()
	}
	if r.Number != 0 || len(lost) == 0 {
		return failure
	}
	if more := len(lost) - namedLosses; more > 0 {
		lost = append(lost[:namedLosses], fmt.Sprintf("and %d more", more))
	}
	err := fmt.Errorf("%w; not saved: %s", plain(failure), strings.Join(lost, ", "))
	if returned := r.stream.Saves.HeldBack(); returned != nil && !errors.Is(failure, returned) {
		err = fmt.Errorf("%w; the program had returned: %w", err, returned)
	}
	if _, relayed := errors.AsType[*transport.Failure](failure); relayed {
		return unplaced{err} // as rank 0's own error, it becomes the verdict on all ranks
	}
	return err
}
