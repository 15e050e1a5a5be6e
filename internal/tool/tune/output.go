package tune

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"text/tabwriter"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/tool/tune/learn"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// The files that Write makes.
const (
	ModelFile   = "dispatcher.json"
	TableFile   = "timings.csv"
	PictureFile = "winners.png"
)

// Write stores the timings, their picture and the model that they give in dir,
// and prints how well the model does.
func Write(dir string, timings []Timing, origin collective.Origin, w io.Writer) error {
	if err := atomicfile.Write(filepath.Join(dir, TableFile), table(timings, origin)); err != nil {
		return err
	}
	png, err := picture(timings, origin)
	if err == nil {
		err = atomicfile.Write(filepath.Join(dir, PictureFile), png)
	}
	if err != nil {
		return err
	}
	samples := make([]learn.Sample, len(timings))
	for i, t := range timings {
		samples[i] = learn.Sample{Problem: t.Problem, Seconds: t.Seconds}
	}
	model, reports, err := learn.Fit(samples, origin)
	if err != nil {
		return err
	}
	text, err := model.Encode()
	if err == nil {
		err = atomicfile.Write(filepath.Join(dir, ModelFile), text)
	}
	if err != nil {
		return err
	}
	return printScores(w, reports, origin)
}

func table(timings []Timing, origin collective.Origin) []byte {
	var text bytes.Buffer
	rows := csv.NewWriter(&text)
	source := "measured"
	if origin.Simulated {
		source = "simulated"
	}
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', 5, 64) }
	rows.Write([]string{"collective", "ranks", "nodes", "bytes", "candidate", "seconds", "fastest", "nic_spread", "source"})
	for _, t := range timings {
		p := collective.PointOf(t.Problem)
		for _, a := range t.candidates() {
			var spread string
			if origin.Simulated {
				spread = number(t.NICSpread[a])
			}
			rows.Write([]string{
				t.Problem.Kind.String(), strconv.Itoa(p.Members), strconv.Itoa(p.Nodes), strconv.Itoa(p.Bytes),
				string(a), number(t.Seconds[a]), strconv.FormatBool(a == t.Winner()), spread, source,
			})
		}
	}
	rows.Flush()
	return text.Bytes()
}

func printScores(w io.Writer, reports []learn.Report, origin collective.Origin) error {
	fmt.Fprintf(w, "Picks within 5%% of the best candidate, %s:\n", origin)
	columns := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(columns, "collective\tcross-validated\theld out\tworst held out\tthe formula, held out")
	share := func(s learn.Score) string { return fmt.Sprintf("%d of %d", s.Good, s.Samples) }
	for _, r := range reports {
		if r.HeldOut.Samples == 0 {
			fmt.Fprintf(columns, "%s\t%s\ttoo few points\n", r.Kind, share(r.CrossValidated))
			continue
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%.2f× the best\t%s\n", r.Kind, share(r.CrossValidated), share(r.HeldOut), r.HeldOut.Worst, share(r.Formula))
	}
	return columns.Flush()
}
