package plan_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
)

var update = flag.Bool("update", false, "rewrite the graphs in testdata; read the difference before committing it")

// Each file of testdata says what it shows, and then has a small program in the
// language of program_test.go. Its other sections are graphs of that program, which
// are named "tasks", "commands of rank 0" or "instructions of rank 0".
//
// Whatever the file says, no graph may have a race, and each send must meet a receive.
func TestSmallProgramsHaveTheGraphsInTestdata(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no programs")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			file, err := txtar.ParseFile(path)
			must(t, err)
			graphs := planEveryRank(t, string(file.Files[0].Data))
			for i := 1; i < len(file.Files); i++ {
				section := &file.Files[i]
				got, ok := graphs[section.Name]
				if !ok {
					t.Fatalf("there is no graph of the %s", section.Name)
				}
				if diff := cmp.Diff(string(section.Data), got); diff != "" && !*update {
					t.Errorf("the %s (-want +got):\n%s", section.Name, diff)
				}
				section.Data = []byte(got)
			}
			if *update {
				must(t, os.WriteFile(path, txtar.Format(file), 0o666))
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planEveryRank returns the text of a program's graphs, by the names of their sections.
func planEveryRank(t *testing.T, source string) map[string]string {
	type link struct{ From, To int }
	texts, sent, received := map[string]string{}, map[link][]int{}, map[link][]int{}
	for rank := range parse(t, source).config.Topology.Ranks() {
		p, graphs := parse(t, source), new(scheduler.Graphs)
		p.config.Rank, p.config.Graphs = rank, graphs
		noteMessages := func(_ context.Context, work []scheduler.Work) error {
			for _, w := range work {
				for _, in := range w.Instructions {
					switch in.Kind {
					case instrgraph.Send:
						sent[link{rank, in.Peer}] = append(sent[link{rank, in.Peer}], in.Bytes)
					case instrgraph.Receive:
						received[link{in.Peer, rank}] = append(received[link{in.Peer, rank}], in.Bytes)
					}
				}
			}
			return nil
		}
		must(t, scheduler.New(p.config, noteMessages).Schedule(t.Context(), append(p.requests, scheduler.Request{Flush: true})...))
		must(t, graphs.Check())
		if rank > 0 && graphs.Tasks.String() != texts["tasks"] {
			t.Errorf("rank %d has another task graph than rank 0", rank)
		}
		texts["tasks"] = graphs.Tasks.String()
		texts[fmt.Sprint("commands of rank ", rank)] = graphs.Commands.String()
		texts[fmt.Sprint("instructions of rank ", rank)] = graphs.Instructions.String()
	}
	if diff := cmp.Diff(sent, received); diff != "" {
		t.Errorf("the sizes of the messages (-sent +received):\n%s", diff)
	}
	return texts
}
