package instr

import "github.com/celerity-go/celerity/instrgraph"

// phases keeps kernels and messages apart in a serial schedule: each run of the
// one kind waits for the run of the other before it. Nothing passes a horizon, so
// it starts empty at each.
type phases struct {
	sending           bool
	current, previous []int
}

// order adds an instruction, and appends what it must wait for.
func (p *phases) order(deps []int, id int, kind instrgraph.Kind, horizon int) []int {
	sending := kind == instrgraph.Send || kind == instrgraph.Receive || kind == instrgraph.Vendor
	if !sending && kind != instrgraph.Launch && kind != instrgraph.Library {
		return deps
	}
	if sending != p.sending {
		*p = phases{sending: sending, previous: p.current}
	}
	p.current = append(p.current, id)
	return append(append(deps, p.previous...), horizon)
}
