package modeltest

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/rangemapper"
)

var oneToOne = rangemapper.OneToOne()

// splits have from one device to more than most ranges here have rows.
var splits = []celeritytest.Split{{Ranks: 1, Devices: 1}, {Ranks: 1, Devices: 3}, {Ranks: 2, Devices: 2}, {Ranks: 5, Devices: 1}, {Ranks: 3, Devices: 4}}

func init() {
	if os.Getenv("STANDIN") != "" && !testenv.Full { // it compiles the variants that each split needs
		splits = []celeritytest.Split{{Ranks: 1, Devices: 3}, {Ranks: 2, Devices: 2}}
	}
}

// atFullSpeed is a split for work that would take too long as Go, or checked.
func atFullSpeed(ranks, devices int) celeritytest.Split {
	backend := cmp.Or(os.Getenv("CELERITY_BACKEND"), "cpu")
	return celeritytest.Split{Ranks: ranks, Devices: devices, Backend: backend, Options: []celerity.Option{celerity.WithCheck(false)}}
}

// check runs a program on the given splits, or else the usual ones.
func check[R any](t *testing.T, want R, program func(*celerity.Queue) (R, error), on ...celeritytest.Split) {
	t.Helper()
	if len(on) == 0 {
		on = splits
	}
	if d := diff.Diff(want, celeritytest.Run(t, program, on...), cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); d != "" {
		t.Errorf("-want +got:\n%.3000s", d)
	}
}

// unchecked returns one and four ranks of each backend, with the default settings.
func unchecked() (all []celeritytest.Split) {
	backends := []string{"cpu", "go"}
	if chosen := os.Getenv("CELERITY_BACKEND"); chosen != "" {
		backends = []string{chosen}
	}
	for _, backend := range backends {
		for _, ranks := range []int{1, 4} {
			all = append(all, celeritytest.Split{Ranks: ranks, Devices: 1, Backend: backend, Options: []celerity.Option{celerity.WithCheck(false)}})
		}
	}
	return all
}

// refused expects an error that matches a pattern on each of those, and returns the errors.
func refused[R any](t *testing.T, pattern string, program func(*celerity.Queue) (R, error), options ...celerity.Option) (errs []string) {
	t.Helper()
	for _, on := range unchecked() {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			_, err := program(q)
			return err
		}, slices.Concat(on.Options, options, []celerity.Option{celerity.WithRanks(on.Ranks), celerity.WithDevices(1), celerity.WithBackend(on.Backend)})...)
		errs = append(errs, fmt.Sprint(err))
		if err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
			t.Errorf("with %v, the error is %v; want one that matches %s", on, err, pattern)
		}
	}
	return errs
}

// capped gives each device of a split only so much memory.
func capped(ranks, devices, bytes int) celeritytest.Split {
	return celeritytest.Split{Ranks: ranks, Devices: devices, Options: []celerity.Option{celerity.WithDeviceMemory(bytes)}}
}

func sequence[T any](n int, at func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

// A table is the plain form of a two-dimensional buffer.
type table struct {
	rows, columns int
	values        []int
}

func tabulate(rows, columns int, at func(i, j int) int) table {
	return table{rows, columns, sequence(rows*columns, func(n int) int { return at(n/columns, n%columns) })}
}

func (t table) at(i, j int) int { return t.values[i*t.columns+j] }

func (t table) clamped(i, j int) int {
	return t.at(min(max(i, 0), t.rows-1), min(max(j, 0), t.columns-1))
}

func (t table) wrapped(i, j int) int {
	return t.at((i%t.rows+t.rows)%t.rows, (j%t.columns+t.columns)%t.columns)
}

// labelled returns a buffer of labels that is spread over the devices. Unlike
// one made by From2, reading it takes transfers.
func labelled(q *celerity.Queue, rows, columns int, options ...celerity.TaskOption) buffer.Buffer2[int] {
	b := buffer.New2[int](q, rows, columns)
	celerity.For2(q, b.Bounds(), writeLabels{b.Write(oneToOne)}, options...)
	return b
}

// value fences a scalar. A failure shows in the error of the run.
func value[T any](q *celerity.Queue, s buffer.Scalar[T]) T {
	v, _ := celerity.FenceValue(q, s).Wait()
	return v
}
