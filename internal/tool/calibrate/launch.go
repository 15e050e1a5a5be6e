package calibrate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// ServeFlag is the first argument of a launch, before the order.
const ServeFlag = "-serve"

// A Launcher is a Bench that starts a program which calls Serve.
type Launcher struct {
	Program string
	// Local starts ranks on one node, or is nil for ranks in one process. Network
	// starts each on a node of its own. Both are given -n.
	Local, Network []string
}

func (l *Launcher) measure(ctx context.Context, o order, ranks int, apart bool) (f finding, err error) {
	command := l.Local
	if apart {
		command = l.Network
	}
	o.InProcess = command == nil
	if command != nil {
		command = append(slices.Clone(command), "-n", strconv.Itoa(ranks))
	}
	text, err := json.Marshal(o)
	if err != nil {
		return f, err
	}
	command = append(command, l.Program, ServeFlag, string(text))
	var messages bytes.Buffer
	launch := process.Command(ctx, command...)
	launch.Stderr = &messages
	out, err := launch.Output()
	if err != nil {
		return f, fmt.Errorf("%s: %w\n%s", strings.Join(command[:len(command)-2], " "), err, bytes.TrimSpace(messages.Bytes()))
	}
	// A launcher or an MPI library may print lines of its own.
	for line := range bytes.Lines(out) {
		if json.Unmarshal(line, &f) == nil && f.Backend != "" && len(f.Seconds) == len(o.Experiments) {
			return f, nil
		}
	}
	return f, fmt.Errorf("%s did not pass on the measurements, but printed:\n%s%s", command[0], out, &messages)
}
