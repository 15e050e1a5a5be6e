//go:build cuda && cgo && linux

package nccl

import (
	_ "github.com/celerity-go/celerity/backend/cuda"
	"github.com/celerity-go/celerity/internal/device"
)

var open = device.ProviderOf("cuda").Open
