package instr

import (
	"fmt"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/dag"
	"github.com/celerity-go/celerity/internal/device"
)

// MemoryName names a memory in graphs and messages.
func MemoryName(m device.Memory) string {
	switch m {
	case device.Host:
		return "host memory"
	case device.Pinned:
		return "pinned memory"
	}
	return fmt.Sprintf("device %d", m.Device())
}

func (g *Generator) describe(s step) dag.Info[instrgraph.Kind] {
	info := dag.Info[instrgraph.Kind]{Kind: s.Kind, Task: g.task.ID, Sibling: s.Run != nil}
	for _, u := range s.uses {
		info.Uses = append(info.Uses, dag.Use{Resource: u.ID, Region: u.tracked(), Write: u.write})
	}
	what := func() string {
		if s.uses[0].scratch {
			return "scratch " + s.uses[0].region.String()
		}
		return s.uses[0].Buffer.Label() + s.uses[0].region.String()
	}
	switch s.Kind {
	case instrgraph.Alloc, instrgraph.Free, instrgraph.Fill:
		info.Label = fmt.Sprintf("%s, %d bytes, %s", what(), s.Dst.Size, MemoryName(s.Dst.Memory))
	case instrgraph.Copy:
		info.Label = fmt.Sprintf("%s from %s to %s", what(), MemoryName(s.Src.Memory), MemoryName(s.Dst.Memory))
	case instrgraph.Send:
		info.Label = fmt.Sprintf("%s to rank %d", what(), s.Peer)
	case instrgraph.Receive:
		info.Label = fmt.Sprintf("%s from rank %d", what(), s.Peer)
	case instrgraph.Combine:
		info.Label = fmt.Sprintf("%s, %s of %d", what(), s.Operator.Name, len(s.Sources))
	case instrgraph.Host, instrgraph.Check:
		info.Label = fmt.Sprintf("%s %s", g.task.Name(), s.Chunk)
	case instrgraph.Launch, instrgraph.Library:
		info.Label = fmt.Sprintf("%s %s on device %d", g.task.Name(), s.Chunk, s.Device)
	}
	return info
}
