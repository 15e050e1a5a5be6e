//go:build cuda

package trial

import "github.com/celerity-go/celerity/backend/cuda"

var open = cuda.Open
