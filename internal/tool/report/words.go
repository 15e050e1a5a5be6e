package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// scaled writes three digits and a unit, each unit being a thousand of the one before.
func scaled(x float64, units ...string) string {
	for ; len(units) > 1 && math.Abs(x) >= 999.5; units = units[1:] {
		x /= 1000
	}
	decimals := 0
	if x != math.Trunc(x) && x < 9.995 {
		decimals = 2
	} else if x != math.Trunc(x) && x < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64) + " " + units[0]
}

func duration(d time.Duration) string { return scaled(float64(d), "ns", "µs", "ms", "s") }
func size(bytes float64) string       { return scaled(bytes, "B", "kB", "MB", "GB", "TB") }

func percent(share float64) string {
	if share < 0.0995 && share != notable {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func joined(numbers []int, by string) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, by)
}

func product(factors []int) string { return joined(factors, " × ") }

func at(what, site string) string {
	if site == "" {
		return what
	}
	return what + " at " + site
}

// printable keeps a name from steering a terminal, or breaking a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (r *Report) title() string {
	devices := 0
	for _, rank := range r.Ranks {
		devices += rank.Devices
	}
	title := fmt.Sprintf("%s on %s, %s (%s)", r.Program, count(len(r.Ranks), "rank"), count(devices, "device"), r.Backend)
	if r.Simulated != "" {
		title += ", simulated for " + r.Simulated
	}
	return strings.TrimSpace(title)
}

func (r *Report) extent() string {
	return fmt.Sprintf("The report covers %s, from the first kernel to the last. Another %s came before, and %s after.",
		duration(r.Analysed), duration(r.setup), duration(r.after))
}

// caveats returns what a reader must know before trusting the figures.
func (r *Report) caveats() (notes []string) {
	if r.Simulated != "" {
		notes = append(notes, "All times are simulated, not measured.")
	}
	if r.Failure != "" {
		first, _, _ := strings.Cut(r.Failure, "\n")
		notes = append(notes, "The run failed, and the trace lacks what had not finished. The error was: "+first)
	}
	var missing []string
	var clockError time.Duration
	for rank, about := range r.Ranks {
		clockError = max(clockError, about.ClockError)
		if about.Missing {
			missing = append(missing, strconv.Itoa(rank))
		}
	}
	if len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("The events of %s are missing: %s.", count(len(missing), "rank"), strings.Join(missing, ", ")))
	}
	if len(r.unknown) > 0 {
		notes = append(notes, fmt.Sprintf("This release does not know the kind of %s, such as %q. Their time counts as %q.", count(len(r.unknown), "event"), r.unknown[0], Executor))
	}
	if dropped, from, to := r.Gap(); dropped > 0 {
		notes = append(notes, fmt.Sprintf("To bound its memory the trace dropped %s, between %s and %s. The report leaves out those %s.",
			count(dropped, "event"), duration(from), duration(to), duration(to-from)))
	}
	if r.tiled > 0 {
		notes = append(notes, fmt.Sprintf("Kernels ran tile by tile for %s of the time. They took turns then, and each is shown for as long as its share.", percent(r.Share(r.tiled))))
	}
	if moves := r.Ranks[0].Moves; len(moves) > 0 {
		notes = append(notes, describeMoves(moves))
	}
	if clockError > 0 {
		notes = append(notes, fmt.Sprintf("The nodes' clocks are aligned to within %s.", duration(clockError)))
	}
	return notes
}

// describeMoves sums up how the runtime has balanced the run's loops.
func describeMoves(moves []trace.Move) string {
	first, last := moves[0], moves[len(moves)-1]
	text := fmt.Sprintf("The runtime made %s of cuts to balance %s. The first came after %s, when the busiest device had %s more to do than the average.",
		count(len(moves), "move"), at(first.What, first.Site), duration(first.At), percent(first.Excess))
	text += fmt.Sprintf(" From %s on, the shares were %.2f to %.2f times an even one", duration(last.At), last.Smallest, last.Largest)
	if last.Back {
		text += ", as they had been before"
	}
	return text + "."
}

func (r *Report) traffic() string {
	t := r.Traffic
	if t.Messages == 0 || t.InFlight == 0 {
		return "No messages passed between ranks."
	}
	return fmt.Sprintf("%s carried %s. Kernels hid %s of the time that they were under way.",
		count(t.Messages, "message"), size(float64(t.Bytes)), percent(float64(t.Hidden)/float64(t.InFlight)))
}

// stages returns the longest stages of the path, and then all the others as one.
func (r *Report) stages(most int) []Stage {
	var shown []Stage
	rest := Stage{Cause: Executor, What: "all else"}
	for _, s := range r.Path {
		if len(shown) < most && r.Share(s.Time) >= 0.005 {
			shown = append(shown, s)
		} else {
			rest.Time += s.Time
		}
	}
	if rest.Time > 0 {
		shown = append(shown, rest)
	}
	return shown
}
