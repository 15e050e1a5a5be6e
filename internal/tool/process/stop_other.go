//go:build !unix

package process

import "os/exec"

func stopGently(*exec.Cmd) {}
