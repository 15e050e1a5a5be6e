package job

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/internal/scheduler"
)

// report hands out the graphs and the statistics of a run that has succeeded.
func (r *Rank) report(gather func(scheduler.Stats) ([]scheduler.Stats, error)) error {
	if r.job.Inspect != nil {
		r.job.Inspect(r.rank, r.graphs)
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
	if err == nil {
		err = os.WriteFile(r.job.Stats, append(text, '\n'), 0o666)
	}
	if err != nil {
		return fmt.Errorf("%sSTATS: %w", prefix, err)
	}
	return nil
}

func (r *Rank) writeGraphs(dir string) error {
	err := os.MkdirAll(dir, 0o777)
	write := func(name, text string) {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)
		}
	}
	if r.Rank() == 0 {
		write("tasks.dot", r.graphs.Tasks.Dot())
	}
	write(fmt.Sprintf("commands-%d.dot", r.rank), r.graphs.Commands.Dot())
	write(fmt.Sprintf("instructions-%d.dot", r.rank), r.graphs.Instructions.Dot())
	return err
}
