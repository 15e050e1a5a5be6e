//go:build hip && !cuda && cgo && linux

package nccl

import "github.com/celerity-go/celerity/backend/hip"

var open = hip.Open
