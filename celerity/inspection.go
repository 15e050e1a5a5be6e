package celerity

import (
	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/taskgraph"
)

// Graphs are the graphs that one rank derived from a program.
type Graphs struct {
	Rank         int
	Tasks        *taskgraph.Graph
	Commands     *commandgraph.Graph
	Instructions *instrgraph.Graph
}

// WithInspection records the graphs, and calls f with each rank's at the end of
// a run that succeeds. Ranks that share a process call it concurrently.
// Recording turns replay off, and takes memory for every task.
func WithInspection(f func(Graphs)) Option {
	return Option{func(s *settings.Settings) {
		s.Inspect = func(rank int, g *scheduler.Graphs) { f(Graphs{rank, &g.Tasks, &g.Commands, &g.Instructions}) }
	}}
}
