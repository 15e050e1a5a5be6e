package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/plan/dag"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// checkReports finds out at the start what would otherwise fail only at the end.
func (s *Settings) checkReports(rank int) error {
	if s.Graphs != "" {
		if err := os.MkdirAll(s.Graphs, 0o777); err != nil {
			return fmt.Errorf("%sGRAPHS: %w", prefix, err)
		}
	}
	if s.Stats != "" && rank == 0 && !isStream(s.Stats) {
		if err := atomicfile.Check(s.Stats); err != nil {
			return fmt.Errorf("%sSTATS: %w", prefix, err)
		}
	}
	return nil
}

// isStream reports whether path is a pipe or a device, such as /dev/stdout, which is written in place.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// report hands out the graphs and the statistics of a run that has succeeded.
func (r *Rank) report(gather func(scheduler.Stats) ([]scheduler.Stats, error)) error {
	if r.job.Inspect != nil {
		if err := r.inspect(); err != nil {
			return fmt.Errorf("the function given to WithInspection: %w", err)
		}
	}
	if r.job.Graphs != "" {
		if err := r.writeGraphs(r.job.Graphs); err != nil {
			return fmt.Errorf("%sGRAPHS: %w", prefix, err)
		}
	}
	if r.job.Stats == "" {
		return nil
	}
	all, err := gather(r.scheduler.Stats())
	if err != nil || r.Rank() != 0 {
		return err
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if text = append(text, '\n'); err == nil && isStream(r.job.Stats) {
		err = os.WriteFile(r.job.Stats, text, 0o666)
	} else if err == nil {
		err = atomicfile.Write(r.job.Stats, text)
	}
	if err != nil {
		return fmt.Errorf("%sSTATS: %w", prefix, err)
	}
	return nil
}

// inspect gives the user's function a goroutine of its own, which a test's Fatal
// may end: the other ranks are waiting for this one.
func (r *Rank) inspect() error {
	err := errors.New("its goroutine exited")
	var running sync.WaitGroup
	running.Go(func() { err = task.Guard(func() error { r.job.Inspect(r.rank, r.graphs); return nil }) })
	running.Wait()
	return err
}

func (r *Rank) writeGraphs(dir string) error {
	err := os.MkdirAll(dir, 0o777) // the program may have changed its directory
	write := func(name, text string) {
		if err == nil {
			err = atomicfile.Write(filepath.Join(dir, name), []byte(text))
		}
	}
	if r.Rank() == 0 {
		writeGraph(write, &r.graphs.Tasks, "tasks", "Tasks")
	}
	writeGraph(write, &r.graphs.Commands, fmt.Sprintf("commands-%d", r.rank), fmt.Sprintf("Commands of rank %d", r.rank))
	writeGraph(write, &r.graphs.Instructions, fmt.Sprintf("instructions-%d", r.rank), fmt.Sprintf("Instructions of rank %d", r.rank))
	return err
}

// drawnNodes is about as many as a reader can follow, and Graphviz lays out at once.
const drawnNodes = 300

// writeGraph draws the start of a graph, and lists all of it.
func writeGraph[K ~string](write func(name, text string), g *dag.Graph[K], name, title string) {
	write(name+".dot", dag.Draw(g, title, drawnNodes))
	write(name+".txt", g.String())
}
