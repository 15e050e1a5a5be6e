//go:build !(hip && cgo && linux)

package hip

import "github.com/celerity-go/celerity/internal/device"

func list() ([]GPU, error) { return nil, device.NotBuiltIn("hip") }
