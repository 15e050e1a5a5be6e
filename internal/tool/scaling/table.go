package scaling

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// tableFormat is the last column of scaling.csv.
const tableFormat = "1"

func (s *Study) writeTable(w io.Writer) error {
	records := [][]string{{
		strings.ToLower(s.unit()), "seconds", "speedup", "ideal_speedup", "efficiency", "seconds_min", "seconds_max", "runs",
		"series", "source", "scaling", "command", "format",
	}}
	for i, series := range s.Series {
		for _, r := range s.Rows(i) {
			records = append(records, []string{
				strconv.Itoa(r.Count), number(r.Median), number(r.Speedup), number(r.Ideal), number(r.Efficiency),
				number(r.Fastest), number(r.Slowest), strconv.Itoa(len(r.Seconds)),
				asText(series.Name), series.source(), either(s.Weak, "weak", "strong"), asText(r.Command), tableFormat,
			})
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func (s Series) source() string { return either(s.Simulated, "simulated", "measured") }

func number(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }

// asText keeps a spreadsheet from taking a cell for a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// Print shows a study that [Study.Write] has accepted, as tables for a terminal.
func (s *Study) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	for i, series := range s.Series {
		fmt.Fprintf(table, "%s (%s)\n%s\tseconds\tspread\tspeed-up\tefficiency\t\n", series.Name, series.source(), s.unit())
		for _, r := range s.Rows(i) {
			spread := "-"
			if len(r.Seconds) > 1 {
				spread = fmt.Sprintf("%.1f%%", 100*(r.Slowest-r.Fastest)/r.Median)
			}
			fmt.Fprintf(table, "%d\t%.4g\t%s\t%.2f\t%.0f%%\t\n", r.Count, r.Median, spread, r.Speedup, 100*r.Efficiency)
		}
	}
	return table.Flush()
}
