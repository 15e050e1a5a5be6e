package study

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/tool/process"
	"github.com/celerity-go/celerity/internal/tool/scaling"
)

// The files that Run writes beside those of package scaling.
const (
	DetailsFile = "details.csv"
	NICsFile    = "nics.csv"
)

// tableFormat is the last column of both.
const tableFormat = 1

// Study returns the points as package scaling takes them.
func (p *Plan) Study(points []Point) *scaling.Study {
	title := fmt.Sprintf("%s on %s", process.Join(slices.Concat([]string{filepath.Base(p.Command[0])}, p.Command[1:])...), p.Machine.Name)
	s := &scaling.Study{Title: cmp.Or(p.Title, title), GPUs: !p.Machine.OnCPU(), Weak: p.Weak, OneBaseline: true}
	for i, point := range points {
		if i == 0 || point.Series != points[i-1].Series {
			s.Series = append(s.Series, scaling.Series{Name: p.SeriesName(point.Series), Simulated: true})
		}
		last := &s.Series[len(s.Series)-1]
		last.Points = append(last.Points, scaling.Point{Count: point.Devices, Seconds: []float64{point.Timed()}, Command: point.Command})
	}
	return s
}

// Busy returns the shares of the time for which an average device runs kernels,
// and an average rank's executor and scheduler work.
func (p Point) Busy() (kernels, executor, scheduler float64) {
	ranks := float64(p.Ranks) * p.Timed()
	return p.KernelSeconds / (float64(p.Devices) * p.Timed()), p.ExecutorSeconds / ranks, p.SchedulerSeconds / ranks
}

// NICRange returns the least and the most bytes that a NIC has sent.
func (p Point) NICRange() (least, most int) {
	for i, n := range p.NICs {
		most = max(most, n.Sent)
		if i == 0 || n.Sent < least {
			least = n.Sent
		}
	}
	return least, most
}

func (p *Plan) write(dir string, points []Point) error {
	details := [][]string{strings.Fields("series devices ranks seconds whole_run_seconds kernel_share executor_share scheduler_share messages bytes resizes peak_bytes source format")}
	nics := [][]string{strings.Fields("series devices node nic bytes_sent bytes_received source format")}
	for _, point := range points {
		kernels, executor, scheduler := point.Busy()
		row := func(figures ...float64) []string {
			// A spreadsheet must not take the name for a formula.
			cells := []string{strings.TrimLeft(p.SeriesName(point.Series), "=+-@ \t"), strconv.Itoa(point.Devices)}
			for _, f := range figures {
				cells = append(cells, number(f))
			}
			return append(cells, "simulated", strconv.Itoa(tableFormat))
		}
		details = append(details, row(float64(point.Ranks), point.Timed(), point.Seconds, kernels, executor, scheduler,
			float64(point.Messages), float64(point.Bytes), float64(point.Resizes), float64(point.PeakBytes)))
		for i, n := range point.NICs {
			nics = append(nics, row(float64(i/p.Machine.Node.NICs), float64(i%p.Machine.Node.NICs), float64(n.Sent), float64(n.Received)))
		}
	}
	return cmp.Or(p.Study(points).Write(dir), writeTable(filepath.Join(dir, DetailsFile), details), writeTable(filepath.Join(dir, NICsFile), nics))
}

// number keeps all digits of a count.
func number(f float64) string {
	if whole := int64(f); float64(whole) == f {
		return strconv.FormatInt(whole, 10)
	}
	return strconv.FormatFloat(f, 'g', 6, 64)
}

func writeTable(path string, records [][]string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	return atomicfile.Write(path, text.Bytes())
}

// Print shows the points as a table for each series, and then their warnings.
func (p *Plan) Print(w io.Writer, points []Point) error {
	study, unit := p.Study(points), "GPUs"
	if !study.GPUs {
		unit = "devices"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	var warnings []string
	rest := points
	for i, series := range study.Series {
		fmt.Fprintf(table, "%s (simulated on %s)\n", series.Name, p.Machine.Name)
		fmt.Fprintf(table, "%s\tranks\tseconds\tspeed-up\tefficiency\tkernels\texecutor\tscheduler\tmessages\tMB through a NIC\t\n", unit)
		for _, r := range study.Rows(i) {
			point := rest[0]
			rest = rest[1:]
			kernels, executor, scheduler := point.Busy()
			least, most := point.NICRange()
			fmt.Fprintf(table, "%d\t%d\t%.4g\t%.2f\t%.0f%%\t%.0f%%\t%.0f%%\t%.0f%%\t%d\t%.4g to %.4g\t\n", r.Count, point.Ranks, r.Median, r.Speedup,
				100*r.Efficiency, 100*kernels, 100*executor, 100*scheduler, point.Messages, float64(least)/1e6, float64(most)/1e6)
			for _, warning := range point.Warnings {
				if !slices.Contains(warnings, warning) {
					warnings = append(warnings, warning)
				}
			}
		}
	}
	if loop := points[0].LoopBarriers; points[0].LoopTasks > 0 {
		fmt.Fprintf(table, "Timed: the %d tasks between the program's barriers %d and %d.", points[0].LoopTasks, loop[0], loop[1])
	} else {
		fmt.Fprint(table, "Timed: the whole run, since it has no tasks between two barriers.")
	}
	fmt.Fprintln(table, " Kernels, executor and scheduler say how much of that each is busy.")
	for _, warning := range warnings {
		fmt.Fprintln(table, "Warning:", warning)
	}
	return table.Flush()
}
