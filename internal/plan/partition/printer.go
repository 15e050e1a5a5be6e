package partition

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// mostPrinted bounds the output, and the memory, of a program whose collectives keep changing.
const mostPrinted = 100

// A Printer describes each different plan once.
type Printer struct {
	w     io.Writer
	costs *Costs
	seen  map[string]bool
}

// NewPrinter returns a printer for plans that were made with some costs.
func NewPrinter(w io.Writer, costs *Costs) *Printer { return &Printer{w, costs, map[string]bool{}} }

// Print describes a plan, unless an equal one has been, for whatever buffer.
func (p *Printer) Print(s *Situation, plan Plan) {
	if len(p.seen) > mostPrinted {
		return
	}
	text := describe(s, plan)
	if p.seen[text] {
		return
	}
	p.seen[text] = true
	if len(p.seen) == 1 {
		fmt.Fprintf(p.w, "Collectives, each kind once, with times predicted for %s", p.costs.Name)
		if p.costs.Guessed {
			fmt.Fprint(p.w, " (set CELERITY_MACHINE for yours)")
		}
		fmt.Fprintln(p.w, ":")
	}
	if len(p.seen) > mostPrinted {
		fmt.Fprintln(p.w, "and more")
		return
	}
	fmt.Fprintf(p.w, "%s: %s", s.Buffer, text)
}

func describe(s *Situation, plan Plan) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s of %d bytes among %d ranks", s.Kind, s.Bytes, len(s.Nodes))
	var cut []string
	for _, k := range [...]struct {
		*Kernel
		word string
		cut  bool
	}{{&s.Producer, "from", plan.CutProducer}, {&s.Consumer, "to", plan.CutConsumer}} {
		if k.Name != "" {
			fmt.Fprintf(&b, " %s %s", k.word, k.Name)
		}
		if k.cut {
			cut = append(cut, k.Name)
		}
	}
	fmt.Fprintf(&b, "\n    %s, ", plan.Algorithm)
	if plan.Pieces == 1 {
		b.WriteString("whole")
	} else {
		fmt.Fprintf(&b, "in %d pieces along axis %d", plan.Pieces, plan.Axis)
	}
	if cut != nil {
		fmt.Fprintf(&b, ", with %s", strings.Join(cut, " and "))
	}
	if plan.Whole > 0 {
		fmt.Fprintf(&b, "\n    kernels %s, transfer %s, together %s", rounded(plan.Computing), rounded(plan.Moving), rounded(plan.Cut))
	}
	return b.String() + "\n"
}

// rounded keeps three digits.
func rounded(seconds float64) time.Duration {
	d, unit := time.Duration(seconds*1e9), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
