//go:build cuda && cgo && linux

package nccl

import "github.com/celerity-go/celerity/backend/cuda"

var open = cuda.Open
