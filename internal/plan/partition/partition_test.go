package partition

import (
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

// gather is an all-gather of 1 MiB on two ranks, after a kernel that can be cut by rows.
func gather(kernelSeconds, items float64) *Situation {
	return &Situation{
		Problem: collective.Problem{Kind: collective.AllGather, Nodes: []int{0, 0}, Bytes: 1 << 20},
		Buffer:  "x", Most: [3]int{512, 256}, Strided: [3]bool{false, true},
		Producer: Kernel{Name: "make", Seconds: kernelSeconds, Items: items, Most: [3]int{512}, Launches: [3]int{1}},
		Consumer: Kernel{Name: "use", Seconds: 1e-6, Items: items},
	}
}

func measured(bytesASecond float64) *Costs {
	c := Guess(true)
	c.Guessed, c.Links.InsideByte = false, 1/bytesASecond
	return c
}

func plan(p Planner, s *Situation) Plan {
	return p.Plan(s, (&collective.Dispatcher{Links: &p.Costs.Links}).Choose)
}

func TestCuttingGoesAsFarAsItPays(t *testing.T) {
	for _, c := range []struct {
		name        string
		costs       *Costs
		situation   *Situation
		least, most int
	}{
		{"a link as slow as the kernel", measured(50e6), gather(0.01, 1e6), 8, 16},
		{"a link that takes no time", measured(50e9), gather(0.01, 1e6), 1, 1},
		{"a kernel as short as a launch", measured(50e6), gather(3e-6, 1e6), 1, 1},
		{"a link that is not known", Guess(true), gather(0.01, 1e6), 4, 16},
		{"that, and a short kernel", Guess(true), gather(1e-4, 1e6), 1, 1},
		{"a kernel that only just fills a GPU", Guess(false), gather(0.01, 1<<18), 1, 1},
	} {
		got := plan(Planner{Costs: c.costs}, c.situation)
		if got.Pieces < c.least || got.Pieces > c.most || got.CutProducer != (got.Pieces > 1) || got.CutConsumer || got.Axis != 0 {
			t.Errorf("%s: %+v, want %d to %d pieces of the producer", c.name, got, c.least, c.most)
		}
		if whole := plan(Planner{Costs: c.costs, Whole: true}, c.situation); whole.Pieces != 1 {
			t.Errorf("%s: cut although that is off", c.name)
		}
	}
}

func TestTheAxisIsTheOneThatHidesMore(t *testing.T) {
	s := gather(0.001, 1e6)
	s.Consumer = Kernel{Name: "use", Seconds: 0.01, Items: 1e6, Most: [3]int{0, 4}, Launches: [3]int{0, 1}}
	got := plan(Planner{Costs: measured(50e6)}, s)
	if got.Axis != 1 || got.Pieces != 4 || !got.CutConsumer || got.CutProducer {
		t.Fatalf("%+v, want the consumer's axis, in as many pieces as it allows", got)
	}
	// Half a MiB takes 10.5 ms. Only a quarter of the consumer's 10 ms and the producer's 1 ms show.
	if want := 0.0105 + 0.0025 + 0.001; got.Cut < want*0.98 || got.Cut > want*1.02 {
		t.Errorf("predicted %g s, want about %g", got.Cut, want)
	}
}

func TestPiecesThatEachNeedHundredsOfCopiesDoNotPay(t *testing.T) {
	pieces := func(ranks int, strided bool) int {
		s := gather(0.006, 1e9)
		s.Nodes, s.Bytes, s.Strided[0] = make([]int, ranks), 256<<20, strided
		costs := measured(25e9)
		costs.Copy, costs.Links.PerMessage, costs.Links.PackByte = 12e-6, 0.1e-6, 0
		return plan(Planner{Costs: costs}, s).Pieces
	}
	if few, many, inPlace := pieces(4, true), pieces(256, true), pieces(256, false); few < 4 || many != 1 || inPlace < 4 {
		t.Errorf("%d packed pieces on 4 ranks, %d on 256, and %d there that need no packing", few, many, inPlace)
	}
}

func TestAPartThatIsSwitchedOffIsNotUsed(t *testing.T) {
	without := func(names string) Plan {
		s, p := gather(0.01, 1e6), Planner{Costs: Guess(true)}
		s.Nodes = []int{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3}
		if err := p.Without.Set(names); err != nil || p.Without.String() != names {
			t.Fatalf("%q is read as %q, %v", names, p.Without, err)
		}
		return plan(p, s)
	}
	if all, rings, whole := without(""), without("primitive,group"), without("operation"); all.Pieces == 1 || rings.Algorithm != collective.Ring || whole.Pieces*whole.Segments != 1 {
		t.Errorf("%+v with all parts, %+v with only flat rings, and %+v with no pipeline", all, rings, whole)
	}
	if err := new(Parts).Set("layers"); err == nil {
		t.Error("a misspelt part is taken")
	}
}

func TestEqualPlansArePrintedOnce(t *testing.T) {
	var text strings.Builder
	p := Planner{Costs: measured(50e6)}
	p.Explain = NewPrinter(&text, p.Costs).Print
	for _, seconds := range []float64{0.01, 0.01, 1e-6} {
		plan(p, gather(seconds, 1e6))
	}
	for part, want := range map[string]int{"x: all-gather of 1048576 bytes among 2 ranks from make to use": 2, "pieces along axis 0, with make": 1, "whole": 1} {
		if got := strings.Count(text.String(), part); got != want {
			t.Errorf("%q stands %d times in\n%s", part, got, &text)
		}
	}
}
