package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/celerity-go/celerity/internal/files/textfile"
	"github.com/celerity-go/celerity/internal/model/machine"
)

// A Request says what to predict, and then holds the answer.
type Request struct {
	Machine *machine.Model
	Devices int
	// DevicesPerRank is, if 0, what the program's settings say, or else 1.
	DevicesPerRank int
	// Kernels are measured costs, by the name of a task's type. They replace the counts.
	Kernels map[string]Measurement
	// Recorded is the file with the results of the program's fences, if there is one.
	Recorded string
	// Folded promises that every node does the same as the first, which is then
	// the only one to be simulated. The result's totals are that node's.
	Folded bool

	Result *Result
	// Failure stands in the file in place of a result.
	Failure string
}

type requestKey struct{}

// Context returns a context with which celerity.Run simulates its program,
// under its usual options, and sets r.Result.
func (r *Request) Context(parent context.Context) context.Context {
	return context.WithValue(parent, requestKey{}, r)
}

// Requested returns the request of a context, or nil.
func Requested(ctx context.Context) *Request {
	r, _ := ctx.Value(requestKey{}).(*Request)
	return r
}

// The tool and the program talk through a file, and may be of different releases.
const fileVersion = 1

type file struct {
	Version int
	*Request
}

// WriteFile stores the request, with its result if it has one.
func (r *Request) WriteFile(path string) error {
	text, err := json.Marshal(file{fileVersion, r})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

// ReadRequest loads what WriteFile has stored.
func ReadRequest(path string) (*Request, error) {
	text, err := textfile.Read(path, 64) // far more than a machine and the costs of its kernels
	if err != nil {
		return nil, err
	}
	f := file{Request: new(Request)}
	err = json.Unmarshal(text, &f)
	switch {
	case f.Version != 0 && f.Version != fileVersion:
		err = fmt.Errorf("it has version %d and not %d: take the tool and the program from one release", f.Version, fileVersion)
	case err == nil && f.Machine == nil:
		err = errors.New("it names no machine")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a request of `celerity simulate`: %w", path, err)
	}
	return f.Request, nil
}
