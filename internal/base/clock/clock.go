// Package clock is the one time base of a process's traces.
package clock

import "time"

var epoch = time.Now()

// Now returns the time since the process started. It never goes back.
func Now() time.Duration { return time.Since(epoch) }
