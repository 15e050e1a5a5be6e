//go:build !unix

package subprocess

import "os/exec"

func stopGently(*exec.Cmd) {}
