package report

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/run/trace"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// These kernels touch nothing. Their mappers alone cause the messages.
type (
	overCells struct {
		In  buffer.Read2[float64]
		Out buffer.Write2[float64]
	}
	overLines overCells
	summing   struct{ Total buffer.Sum[int] }
)

func (*overCells) Run(int, int) {}
func (*overLines) Run(int)      {}
func (*summing) Run(int)        {}

// mirror is a user's own mapper.
type mirror struct{}

func (mirror) Map(chunk, bounds grid.Box) grid.Region {
	return chunk.With(0, bounds.Hi(0)-chunk.Hi(0), bounds.Hi(0)-chunk.Lo(0)).Region()
}

const side, steps = 64, 6

type field = buffer.Buffer2[float64]

var own, rows, columns = rm.OneToOne(), rm.Axes(rm.Along(0), rm.Whole()), rm.Axes(rm.Whole(), rm.Along(0))

// reportOn runs some steps on four ranks, between two kernels that need no messages.
func reportOn(t *testing.T, step func(q *celerity.Queue, u, v field)) *Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.json")
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		u, v, w := buffer.New2[float64](q, side, side).Named("u"), buffer.Zeros2[float64](q, side, side).Named("<v>"), buffer.Zeros2[float64](q, side, side)
		celerity.For2(q, u.Bounds(), overCells{w.Read(own), u.Overwrite(own)}, celerity.SplitAlong(1))
		q.Barrier()
		for range steps {
			step(q, u, v)
		}
		q.Barrier()
		celerity.For2(q, u.Bounds(), overCells{buffer.Zeros2[float64](q, side, side).Read(own), w.Overwrite(own)})
		return nil
	}, celerity.WithTrace(path), celerity.WithRanks(4), celerity.WithDevices(1), celerity.WithBackend("go"), celerity.WithCheck(false))
	if err != nil {
		t.Fatal(err)
	}
	tr, err := trace.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return analyse(t, tr)
}

func cells(in, out field, m rm.Mapper) overCells { return overCells{in.Read(m), out.Overwrite(own)} }

func TestEachExchangeIsExplained(t *testing.T) {
	var turns [4]int // of each rank
	for name, c := range map[string]struct {
		step    func(q *celerity.Queue, u, v field)
		pattern Pattern
		recurs  bool
		advice  string
	}{
		"a transposition": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, rm.Transpose()), celerity.Split1D())
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Split1D())
		}, Transposition, true, "swap the indices"},
		"sweeps in two directions": {func(q *celerity.Queue, u, v field) {
			celerity.For1(q, grid.Size(side), overLines{u.Read(rows), v.Overwrite(rows)})
			celerity.For1(q, grid.Size(side), overLines{v.Read(columns), u.Overwrite(columns)})
		}, Crossing, true, "between two moves"},
		"two hints": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, own), celerity.SplitAlong(0))
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Split2D())
		}, Disagreement, true, "celerity.SplitAlong(0)"},
		"a Write under another hint": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), overCells{v.Read(own), u.Write(own)}, celerity.SplitAlong(0))
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.SplitAlong(1))
		}, Disagreement, true, "use Overwrite"},
		"two places": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, own), celerity.Place(celerity.NewMesh(2, 2).At(0, 0), 1))
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Place(celerity.NewMesh(2, 2).At(0, 1), 1))
		}, Misalignment, true, "celerity.Place"},
		"a user's mapper": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, mirror{}), celerity.Split1D())
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Split1D())
		}, OwnMapper, true, "built-in mapper"},
		"wide halos after one move": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, rm.Star(8)), celerity.Split1D())
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Split1D())
		}, Halos, false, "celerity.Split2D()"},
		"halos of a range with one axis": {func(q *celerity.Queue, u, v field) {
			celerity.For1(q, grid.Size(side), overLines{u.Read(rm.Axes(rm.Along(0).Halo(1, 1), rm.Whole())), v.Overwrite(rows)})
			celerity.For1(q, grid.Size(side), overLines{v.Read(rows), u.Overwrite(rows)})
		}, Halos, false, "narrow the halos"},
		"halos of buffers that swap": {func(q *celerity.Queue, u, v field) {
			if turns[q.Rank()]++; turns[q.Rank()]%2 == 1 {
				u, v = v, u
			}
			celerity.For2(q, u.Bounds(), overCells{u.Read(rm.Star(1)), v.Write(own)}, celerity.Split1D())
		}, Halos, false, "celerity.Split2D()"},
		"all of a buffer": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(u, v, rm.All()), celerity.Split1D())
			celerity.For2(q, u.Bounds(), cells(v, u, own), celerity.Split1D())
		}, Replication, false, "the same elements of u"},
		"a fence": {func(q *celerity.Queue, u, v field) {
			celerity.For2(q, u.Bounds(), cells(v, u, own))
			celerity.Fence(q, u).Wait()
		}, Fetch, false, "Fence a box"},
		"a sum": {func(q *celerity.Queue, _, _ field) {
			total := buffer.FromValue(q, 0)
			celerity.For1(q, grid.Size(side), summing{total.Reduce()})
			celerity.FenceValue(q, total).Wait()
		}, Sums, false, "less often"},
	} {
		t.Run(name, func(t *testing.T) {
			r := reportOn(t, c.step)
			x, messages, bytes := r.Exchanges[0], 0, 0
			for _, x := range r.Exchanges {
				messages, bytes = messages+x.Messages, bytes+x.Bytes
			}
			advice := strings.Join(x.remedies(), "\n")
			if x.Pattern != c.pattern || x.Times < steps-1 || x.Times > steps || !strings.Contains(advice, c.advice) {
				t.Errorf("want %q about %d times, and %q in\n%s", c.pattern, steps, c.advice, advice)
			}
			if strings.Contains(advice, "Split2D") != strings.Contains(c.advice, "Split2D") {
				t.Errorf("the advice is\n%s", advice)
			}
			if named := slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Headline == Redistributed }); named != c.recurs {
				t.Errorf("a redistribution is named: %t", named)
			}
			if messages != r.Traffic.Messages || bytes != r.Traffic.Bytes {
				t.Errorf("the tasks have %d messages of %d bytes, and the run %+v", messages, bytes, r.Traffic)
			}
			if t.Failed() || testing.Verbose() {
				t.Log("\n" + r.Text())
			}
		})
	}
}

func TestTextAndPageListATranspositionByTaskAndBuffer(t *testing.T) {
	r := reportOn(t, func(q *celerity.Queue, u, v field) {
		for range 2 {
			celerity.For2(q, u.Bounds(), cells(u, v, rm.Transpose()), celerity.Split1D())
			u, v = v, u
		}
	})
	// The set-up has left u in columns, where the first transposition wants it.
	const each = side * side * 8 * 3 / 4
	x := r.Exchanges[0]
	if len(r.Exchanges) != 1 || x.Task != "overCells" || x.Times != 2*steps-1 || x.Bytes != (2*steps-1)*each || x.Flows[0].Buffer != "<v>" || x.Flows[0].Bytes != steps*each {
		t.Errorf("got %+v", *x)
	}
	page, err := r.HTML()
	text := strings.Join(strings.Fields(r.Text()), " ")
	if err != nil || !strings.Contains(string(page), "<td>&lt;v&gt;</td>") || strings.Contains(string(page), "<v>") {
		t.Errorf("%v; the page does not have the buffer's name as text", err)
	}
	for _, want := range []string{"all 2 11 132 270 kB transposition <v> 72 147 kB u 60 123 kB", "a large part of <v> and u changed ranks 11 times", "read on a grid of 1 × 4, and written on one of 4 × 1 by overCells at " + x.Site} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, r.Text())
		}
	}
}
