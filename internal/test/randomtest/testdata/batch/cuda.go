//go:build cuda

package main

import "github.com/celerity-go/celerity/backend/cuda"

func init() { open = cuda.Open }
