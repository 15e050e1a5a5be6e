//go:build cuda

package main

import (
	_ "github.com/celerity-go/celerity/backend/cuda"
	"github.com/celerity-go/celerity/internal/device"
)

func init() { open = device.ProviderOf("cuda").Open }
