package abi

import (
	_ "embed"
	"encoding/binary"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// RulesSource is the C that reads a launch's checks, on a CPU and on a GPU. It
// needs the type i64, and SHARED as the qualifiers of a function.
//
//go:embed rules.inc
var RulesSource string

// appendChecks appends the table that rules.inc describes.
func appendChecks(table []byte, l *launch.Launch) []byte {
	start, fields := len(table), len(l.Views)
	if l.Checks == nil {
		return append(table, make([]byte, 8*fields)...)
	}
	for i := range l.Checks {
		table = appendWords(table, int(l.Checks[i].Unproved))
	}
	table = append(table, make([]byte, 8*fields)...)
	for i := range l.Checks {
		if needsRule(l.Checks, i) {
			place := start + 8*(fields+i)
			appendWords(table[place:place], (len(table)-start)/8)
			table = appendRule(table, &l.Checks[i], &l.Views[i], l.Kernel.Fields[i].Dims)
		}
	}
	return table
}

func needsRule(checks []access.Check, field int) bool {
	for i := range checks {
		if owner := checks[i].Owner; owner == field+1 || i == field && owner != 0 {
			return true
		}
	}
	return checks[field].Unproved != 0
}

func appendRule(table []byte, c *access.Check, view *access.View, dims int) []byte {
	if c.Rule == nil {
		return appendBoxes(table, view, dims)
	}
	table = appendWords(table, -1, number(c.Rule.Star), c.Owner)
	for d := range c.Rule.Windows {
		w := &c.Rule.Windows[d]
		table = appendQuickTest(table, w, c.Rule.Star, view.Axes[d].Lo, view.Axes[d].Hi)
		table = appendWords(table, w.From, w.Mul, w.Div, w.Below, w.Above, w.Length, number(w.Periodic), w.Origin, w.End, w.Unit)
	}
	return table
}

// appendQuickTest passes as much of a window as moves evenly with the item. The
// chunk's region lies within [lo, hi).
func appendQuickTest(table []byte, w *access.Window, star bool, lo, hi int) []byte {
	below, above := w.Below, w.Above
	if star { // the arms are left to the exact test
		below, above = min(below, 0), min(above, 0)
	}
	var slopes [3]int
	var low, width int
	switch {
	case standsStill(w):
		from, to := w.Core(w.Origin)
		lo, hi = max(lo, from-below), min(hi, to+above)
	case w.Div > 1:
		hi = lo
	default:
		ahead := w.Step         // how far each item's chunk reaches from it, at least
		if w.Periodic || star { // hi does not show that the last chunk is short
			ahead = (w.End-w.Origin-1)%w.Step + 1
		}
		slopes[w.From], low, width = w.Mul, -below, ahead*w.Mul+below+above
	}
	return appendWords(table, lo, max(hi-lo, 0)-1, low, max(width, 0)-1, slopes[0], slopes[1], slopes[2])
}

// quickTestOf reads from a table which indices a field's quick test may pass on an axis,
// and whether it narrows those for each item.
func quickTestOf(table []byte, fields, field, axis int) (first, count int, moves bool) {
	const ruleWords, axisWords = 3, 17
	word := func(at int) int { return int(binary.LittleEndian.Uint64(table[8*at:])) }
	at := word(fields+field) + ruleWords + axis*axisWords
	return word(at), word(at+1) + 1, word(at+4)|word(at+5)|word(at+6) != 0
}

// quickTestsSuffice reports whether the quick tests of a launch pass all that the
// exact ones do, so that an index that fails one is a stray.
func quickTestsSuffice(l *launch.Launch) bool {
	for i, c := range l.Checks {
		switch {
		case c.Unproved == 0:
		case c.Rule == nil && l.Views[i].Region != nil: // several boxes
			return false
		case c.Rule != nil && (c.Rule.Star || slices.ContainsFunc(c.Rule.Windows, isUneven)):
			return false
		}
	}
	return true
}

// isUneven reports whether a window wraps around, or moves in jumps from item to item.
func isUneven(w access.Window) bool {
	return w.Periodic || !standsStill(&w) && (w.Div > 1 || w.Unit > w.Step)
}

func standsStill(w *access.Window) bool { return w.Mul == 0 || w.End-w.Origin <= w.Unit }

// appendBoxes appends the rule that allows a view's region. The quick test is its largest box.
func appendBoxes(table []byte, view *access.View, dims int) []byte {
	largest := grid.Size(1, 1, 1)
	for d := range dims {
		largest = largest.With(d, view.Axes[d].Lo, view.Axes[d].Hi)
	}
	region, count := largest.Region(), 0
	if view.Region != nil {
		region = *view.Region
	}
	for box := range region.Boxes() {
		count++
		if count == 1 || box.Count() > largest.Count() {
			largest = box
		}
	}
	table = appendWords(table, count, 0, 0)
	for d := range dims {
		const unused = 15 // the rest of a RuleAxis
		table = append(appendWords(table, largest.Lo(d), largest.Len(d)-1), make([]byte, 8*unused)...)
	}
	for box := range region.Boxes() {
		for d := range dims {
			table = appendWords(table, box.Lo(d), box.Hi(d))
		}
	}
	return table
}

func number(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

// strayBit marks the site in a FaultRecord as one of Accesses.Sites. The next three
// words are then the item, and the three after those the index.
const strayBit = 1 << 31

func (d *Descriptor) stray(record *launch.FaultRecord) error {
	site := d.Accesses.Sites[record[0]%strayBit]
	s := &access.Stray{Field: site.Field, Line: site.Line}
	for a := range s.Item {
		s.Item[a], s.Index[a] = int(record[1+a]), int(record[4+a])
	}
	return s
}
