//go:build cuda

package scan_test

import (
	"cmp"
	"os"
)

func init() { os.Setenv("CELERITY_BACKEND", cmp.Or(os.Getenv("CELERITY_BACKEND"), "cuda")) }
