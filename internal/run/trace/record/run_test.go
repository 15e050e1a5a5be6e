package record_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/run/trace/tracetest"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/tool/report"
	"github.com/celerity-go/celerity/rangemapper"
)

// smooth does Extra more work for each item from row From on.
type smooth struct {
	Cur         buffer.Read2[float64]
	Next        buffer.Write2[float64]
	From, Extra int
}

func (k *smooth) Run(i, j int) {
	x := k.Cur.Clamped(i-1, j) + k.Cur.Clamped(i+1, j) + k.Cur.Clamped(i, j-1) + k.Cur.Clamped(i, j+1)
	for n := 0; i >= k.From && n < k.Extra; n++ {
		x = x*0.999 + 1
	}
	k.Next.Set(i, j, x/4)
}

var names = []string{`<even> "rows"`, "=odd"}

func stencil(q *celerity.Queue, n, steps, extra int, options ...celerity.TaskOption) {
	cur, next := buffer.From2(q, make([]float64, n*n), n, n).Named(names[0]), buffer.New2[float64](q, n, n).Named(names[1])
	for range steps {
		celerity.For2(q, cur.Bounds(), smooth{cur.Read(rangemapper.Star(1)), next.Write(rangemapper.OneToOne()), n / 2, extra}, options...)
		cur, next = next, cur
	}
}

func traced(t *testing.T, ctx context.Context, ranks int, program func(*celerity.Queue) error, options ...celerity.Option) (path string, tr *trace.Trace, failure error) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.json")
	failure = celerity.Run(ctx, program, append(options, celerity.WithTrace(path), celerity.WithRanks(ranks), celerity.WithBackend("go"))...)
	tr, err := trace.ReadFile(path)
	if err != nil {
		t.Fatal(err, failure)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the run has left %v", files)
	}
	return path, tr, failure
}

// The split has columns, whose messages go through scratch memory.
func TestATraceAgreesWithTheProgramAndItsStatistics(t *testing.T) {
	const ranks, n, steps = 4, 24, 50
	statsPath := filepath.Join(t.TempDir(), "stats.json")
	path, tr, err := traced(t, t.Context(), ranks, func(q *celerity.Queue) error {
		stencil(q, n, steps, 0, celerity.Split2D())
		return nil
	}, celerity.WithStats(statsPath), celerity.WithDevices(2))
	var stats []struct {
		Messages int `json:"messages_sent"`
		Bytes    int `json:"bytes_sent"`
	}
	text, _ := os.ReadFile(statsPath)
	if err := errors.Join(err, json.Unmarshal(text, &stats)); err != nil {
		t.Fatal(err)
	}

	for _, m := range tr.Messages() {
		stats[m.Send.Rank].Messages--
		if m.Send.Size != m.Receive.Size || m.Send.Name != m.Receive.Name || !slices.Contains(names, m.Send.Name) || m.Receive.Ended < m.Send.Began {
			t.Fatalf("%v %+v is matched with %v %+v", m.Send.Label, m.Send.Event, m.Receive.Label, m.Receive.Event)
		}
		stats[m.Send.Rank].Bytes -= m.Send.Size
	}
	items := 0
	for rank, r := range tr.Ranks {
		if stats[rank].Messages != 0 || stats[rank].Bytes != 0 {
			t.Errorf("rank %d sent %+v more than the trace has", rank, stats[rank])
		}
		byID := map[int]trace.Event{}
		for _, e := range r.Events {
			byID[e.ID] = e
		}
		for _, e := range r.Events {
			if before, known := byID[e.After]; e.After != 0 && (!known || before.Ended > e.Began) || e.Began < e.Arrived || e.Ended < e.Began {
				t.Fatalf("rank %d: %v %+v follows %+v", rank, e.Label, e, before)
			}
			if e.Kind == trace.Launch && e.Name == "smooth" && strings.HasPrefix(e.Site, "run_test.go:") {
				items += e.Size
			}
		}
	}
	if items != steps*n*n {
		t.Errorf("the launches have %d items, want %d", items, steps*n*n)
	}

	file, _ := os.ReadFile(path)
	picture := tracetest.View(t, file)
	for _, track := range []string{"scheduler", "device 0 kernels", "device 1 kernels", "device 1 copies", "network in", "network out"} {
		if !slices.Contains(picture.Tracks, "rank 3: "+track) {
			t.Errorf("rank 3 has no track %q: %q", track, picture.Tracks)
		}
	}
	if want := len(tr.Messages()); picture.Arrows != want {
		t.Errorf("%d arrows for %d messages", picture.Arrows, want)
	}
}

func TestAFailedOrInterruptedRunLeavesATraceOfEveryRank(t *testing.T) {
	for _, cause := range []string{"the input has run out", "interrupted"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		_, tr, err := traced(t, ctx, 3, func(q *celerity.Queue) error {
			stencil(q, 6, 5, 0)
			switch err := q.Barrier(); {
			case err != nil || q.Rank() != 1:
				return err
			case cause != "interrupted":
				return errors.New(cause)
			}
			cancel(errors.New(cause))
			<-q.Context().Done()
			return nil
		})
		cancel(nil)
		if err == nil || err.Error() != tr.Failure || !strings.Contains(tr.Failure, cause) {
			t.Errorf("the run ended with %v, and the trace says %q", err, tr.Failure)
		}
		for rank, r := range tr.Ranks {
			if launches := slices.DeleteFunc(r.Events, func(e trace.Event) bool { return e.Kind != trace.Launch }); r.Missing || len(launches) != 5 {
				t.Errorf("%s: rank %d has %d launches", cause, rank, len(launches))
			}
		}
	}
}

func TestAPathThatCannotBeWrittenFailsBeforeTheProgramStarts(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent", "run.json")} {
		err := celerity.Run(t.Context(), func(*celerity.Queue) error { return errors.New("started") }, celerity.WithTrace(path), celerity.WithRanks(2))
		if err == nil || !strings.Contains(err.Error(), "CELERITY_TRACE: cannot write "+path) {
			t.Errorf("got %v", err)
		}
	}
}

// Package report has the same cases on modelled times, which hold on any machine.
func TestCausesPlantedInRealRunsAreNamed(t *testing.T) {
	if !testenv.Long {
		t.Skip("needs CELERITY_TEST_LONG, and two idle cores")
	}
	for want, c := range map[string]struct{ n, steps, extra int }{report.Unbalanced: {64, 50, 2000}, report.ShortSteps: {4, 20000, 0}} {
		_, tr, failure := traced(t, t.Context(), 2, func(q *celerity.Queue) error {
			stencil(q, c.n, c.steps, c.extra)
			return nil
		}, celerity.WithThreads(1))
		r, err := report.New(tr)
		if err := errors.Join(failure, err); err != nil {
			t.Fatal(err)
		}
		t.Log("\n" + r.Text())
		if r.Findings[0].Headline != want {
			t.Errorf("want %q", want)
		}
	}
}
