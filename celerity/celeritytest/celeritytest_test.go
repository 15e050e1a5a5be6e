package celeritytest

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/probe"
	"github.com/celerity-go/celerity/rangemapper"
)

// A recorder is a test that keeps its failure to itself.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func mustFail[R any](t *testing.T, program func(*celerity.Queue) (R, error), splits []Split, parts ...string) {
	t.Helper()
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		Run(r, program, splits...)
	}()
	<-done
	for _, part := range parts {
		if !strings.Contains(r.failure, part) {
			t.Errorf("the failure %q lacks %q", r.failure, part)
		}
	}
}

// shift has no generated code, being in a test file.
type shift struct {
	In  buffer.Read1[int]
	Out buffer.Write1[int]
}

func (k *shift) Run(i int) { k.Out.Set(i, k.In.Clamped(i+1)) }

func shifted(reads rangemapper.Mapper) func(*celerity.Queue) ([]int, error) {
	return func(q *celerity.Queue) ([]int, error) {
		in, out := buffer.From1(q, []int{1, 2, 3, 4}), buffer.New1[int](q, 4)
		celerity.For1(q, out.Bounds(), shift{in.Read(reads), out.Write(rangemapper.OneToOne())})
		return celerity.Fence(q, out).Wait()
	}
}

var asGo = []Split{{Backend: "go"}, {Ranks: 2, Devices: 2, Backend: "go"}}

func TestARightProgramGivesItsResult(t *testing.T) {
	if got := Run(t, shifted(rangemapper.Star(1)), asGo...); fmt.Sprint(got) != "[2 3 4 4]" {
		t.Errorf("got %v", got)
	}
}

// This holds with cgo and without, where the backend "cpu" must be left out.
func TestTheDefaultBackendsAreThoseThatTheBuildHas(t *testing.T) {
	t.Setenv("CELERITY_BACKEND", "")
	program := func(q *celerity.Queue) ([]int, error) {
		in, out := buffer.From2(q, []int{1, 2}, 1, 2), buffer.New2[int](q, 1, 2)
		celerity.For2(q, out.Bounds(), probe.Row{Fields: probe.Fields{In: in.Read(rangemapper.All()), Out: out.Write(rangemapper.OneToOne())}})
		return celerity.Fence(q, out).Wait()
	}
	if got := Run(t, program, Split{}); fmt.Sprint(got) != "[4 5]" {
		t.Errorf("got %v", got)
	}
	hasC := celerity.Run(t.Context(), func(q *celerity.Queue) error { _, err := program(q); return err },
		celerity.WithBackend("cpu"), celerity.WithRequireGenerated(true)) == nil
	if slices.Contains(defaultBackends, "cpu") != hasC {
		t.Errorf("the default backends are %v, and generated C runs: %t", defaultBackends, hasC)
	}
}

func TestAMapperThatIsTooSmallFails(t *testing.T) {
	mustFail(t, shifted(rangemapper.OneToOne()), asGo, "1 rank × 1 device on go", "shift", "mapper")
}

func TestAKernelThatWouldFallBackToGoFails(t *testing.T) {
	mustFail(t, shifted(rangemapper.Star(1)), []Split{{Backend: "cpu"}}, "1 rank × 1 device on cpu")
}

func TestAResultThatDependsOnTheSplitOrTheRankFails(t *testing.T) {
	mustFail(t, func(q *celerity.Queue) ([]int, error) { return []int{0, q.Devices()}, nil }, asGo,
		"rank 0 of 2 ranks × 2 devices on go has another result than rank 0 of 1 rank × 1 device on go: result[1] is 2, not 1")
	mustFail(t, func(q *celerity.Queue) (int, error) { return q.Rank(), nil }, asGo, "rank 1 of 2 ranks")
	mustFail(t, func(*celerity.Queue) (int, error) { return 0, errors.New("no input") }, asGo, "no input")
}

func TestTheEnvironmentChoosesTheBackend(t *testing.T) {
	splits := []Split{{Ranks: 2}, {Devices: 3}, {Backend: "cpu"}}
	usual := strings.Join(defaultBackends, " ")
	for chosen, want := range map[string]string{"": usual + " " + usual + " cpu", "go": "go go cpu", "cuda": "go cuda cuda cpu"} {
		var backends []string
		for _, run := range withBackends(splits, chosen) {
			backends = append(backends, run.Backend)
		}
		if got := strings.Join(backends, " "); got != want {
			t.Errorf("CELERITY_BACKEND=%s runs on %s, want %s", chosen, got, want)
		}
	}
}

func TestADifferenceIsLocatedAndCounted(t *testing.T) {
	type node struct {
		u    []float32
		Next *node
	}
	ring := func(u ...float32) *node {
		n := &node{u: u}
		n.Next = n
		return n
	}
	nan, minusZero := math.NaN(), math.Copysign(0, -1)
	for _, c := range []struct {
		got, want any
		says      string
	}{
		{ring(1, 2, 3), ring(1, 2, 3), ""},
		{complex(nan, 1), complex(-nan, 1), ""},
		{[]int(nil), []int{}, ""},
		{ring(1, 2, 3), ring(1, 4, 5), "result.u[1] is 2 (0x40000000), not 4 (0x40800000); 2 of 3 values differ"},
		{minusZero, 0.0, "result is -0 (0x8000000000000000), not 0 (0x0000000000000000)"},
		{[]int{1}, []int{1, 2}, "result has length 1, not 2"},
		{map[string]any{"a": "x"}, map[string]any{"a": "y"}, `result[a] is "x", not "y"`},
		{map[int]bool{1: true}, map[int]bool{2: true}, "result lacks the key 2"},
		{[]any{1}, []any{"1"}, `result[0] is 1, not "1"`},
	} {
		if got := compare(reflect.ValueOf(c.got), reflect.ValueOf(c.want)); got != c.says {
			t.Errorf("got %q, want %q", got, c.says)
		}
	}
}
