//go:build hip

package main

import "github.com/celerity-go/celerity/backend/hip"

func init() { open = hip.Open }
