//go:build !(hip && cgo && linux)

package hip

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
)

// DeviceFile is empty, since the backend is not built in.
const DeviceFile = ""

// Open fails, since the backend is not built in.
func Open(device.Config) (device.Backend, error) {
	return nil, fmt.Errorf("%w: this program was built without HIP; build it with -tags hip, on Linux and with cgo", gpu.ErrAbsent)
}
