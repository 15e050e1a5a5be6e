//go:build hip

package main

import (
	_ "github.com/celerity-go/celerity/backend/hip"
	"github.com/celerity-go/celerity/internal/device"
)

func init() { open = device.ProviderOf("hip").Open }
