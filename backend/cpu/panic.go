package cpu

import (
	"errors"

	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/device"
)

// catch, when deferred, fails the op unless the user's code has returned.
func (b *backend) catch(op *device.Op, returned *bool) {
	if *returned {
		return
	}
	if value := recover(); value != nil {
		b.fail(op, panics.Explain(value))
	} else {
		b.fail(op, errors.New("runtime.Goexit was called"))
	}
}
