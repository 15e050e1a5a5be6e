package cpu

import (
	"errors"

	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/device"
)

var errGoexit = errors.New("runtime.Goexit was called")

// catch, when deferred, fails the op unless the user's code has returned.
func (b *backend) catch(op *device.Op, returned *bool) {
	if *returned {
		return
	}
	if value := recover(); value != nil {
		b.fail(op, panics.Explain(value))
	} else {
		b.fail(op, errGoexit)
	}
}
