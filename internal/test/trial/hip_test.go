//go:build hip && !cuda

package trial

import (
	_ "github.com/celerity-go/celerity/backend/hip"
	"github.com/celerity-go/celerity/internal/device"
)

var open = device.ProviderOf("hip").Open
