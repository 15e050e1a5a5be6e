//go:build hip

package particles_test

import (
	"cmp"
	"os"
)

func init() { os.Setenv("CELERITY_BACKEND", cmp.Or(os.Getenv("CELERITY_BACKEND"), "hip")) }
