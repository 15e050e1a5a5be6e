//go:build hip && !cuda

package trial

import "github.com/celerity-go/celerity/backend/hip"

var open = hip.Open
