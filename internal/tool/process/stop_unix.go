//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// The command gets a process group of its own, or Ctrl-C would reach it as well,
// and mpirun takes a second signal as the order to leave its ranks behind.
func stopGently(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
