package scheduler

import (
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/model/stopwatch"
	"github.com/celerity-go/celerity/internal/plan/instr"
)

// Stats is one rank's entry in the CELERITY_STATS file. Its names are promised.
type Stats struct {
	Rank  int `json:"rank"`
	Tasks int `json:"tasks"`
	// Replayed is how many of the tasks reused an earlier plan.
	Replayed     int `json:"replayed"`
	Instructions int `json:"instructions"`
	MessagesSent int `json:"messages_sent"`
	BytesSent    int `json:"bytes_sent"`
	// VendorCollectives counts those that MPI or NCCL carried out. Their messages are not counted.
	VendorCollectives int `json:"vendor_collectives"`
	Allocations       int `json:"allocations"`
	Resizes           int `json:"resizes"`
	// PeakBytes is the most that was allocated at once, in all of the rank's
	// memories together and in the order of the instructions.
	PeakBytes int `json:"peak_bytes"`
	// RuntimeBytes, which the job fills in, is the memory that Go has taken from the system for the
	// rank's process. That holds all plans, and the program's own values, and no buffer's data.
	RuntimeBytes     int     `json:"runtime_bytes"`
	SchedulerSeconds float64 `json:"scheduler_seconds"`
	// Moves, which the job fills in too, counts the moves of cuts that were made to balance a loop.
	Moves int `json:"moves"`

	// The job fills these in, except in a dry run.
	Devices int `json:"devices,omitzero"`
	Threads int `json:"threads,omitzero"`
	Cores   int `json:"cores,omitzero"` // the cores that the rank's process may use
	stopwatch.Times

	bytes int
}

func (s *Stats) count(instructions []*instr.Instruction) {
	s.Instructions += len(instructions)
	for _, in := range instructions {
		switch in.Kind {
		case instrgraph.Send:
			s.MessagesSent++
			s.BytesSent += in.Bytes
		case instrgraph.Vendor:
			s.VendorCollectives++
		case instrgraph.Alloc:
			s.Allocations++
			s.bytes += in.Dst.Size
			s.PeakBytes = max(s.PeakBytes, s.bytes+in.Unreturned)
		case instrgraph.Free:
			if in.Bytes == 0 {
				s.bytes -= in.Dst.Size
			}
		}
	}
}
