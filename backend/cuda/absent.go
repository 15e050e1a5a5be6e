//go:build !(cuda && cgo && linux)

package cuda

import "github.com/celerity-go/celerity/internal/device"

func list() ([]GPU, error) { return nil, device.NotBuiltIn("cuda") }
