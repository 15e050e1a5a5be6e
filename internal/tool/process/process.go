// Package process is how the tool deals with other programs: it starts them so that they
// can be stopped cleanly, writes their command lines, and tells how they were built.
package process

import (
	"context"
	"os/exec"
	"time"
)

// Command is exec.CommandContext for a launcher. When ctx ends it is asked to
// stop, so that it takes its ranks along, and is killed only if it does not.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.WaitDelay = 10 * time.Second
	stopGently(command)
	return command
}
