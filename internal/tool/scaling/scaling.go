// Package scaling turns the times of a scaling study, measured or simulated,
// into scaling.csv and scaling.png.
package scaling

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
)

// The files that [Study.Write] makes.
const (
	TableFile   = "scaling.csv"
	PictureFile = "scaling.png"
)

// A Study is one picture's worth of times.
type Study struct {
	Title string // what ran, and where
	// GPUs is set if the points count GPUs, and not ranks.
	GPUs bool
	// Weak is set if the problem grows in proportion to the count.
	Weak bool
	// OneBaseline compares every series with the smallest point of the first, so
	// that a faster series lies higher. Otherwise each is compared with its own.
	OneBaseline bool
	Series      []Series
}

// A Series is one line of the picture.
type Series struct {
	Name      string
	Simulated bool
	Points    []Point // in any order
}

// A Point holds the runs on one number of ranks or GPUs.
type Point struct {
	Count   int
	Seconds []float64 // one for each run
	Command string    // optional
}

// A Row is a point compared with its baseline.
type Row struct {
	Point
	Median, Fastest, Slowest float64
	// Ideal is the count over the baseline's. In a weak study, Speedup is that of
	// the rate of work.
	Speedup, Ideal, Efficiency float64
}

// Rows returns the points of one of the study's series, by increasing count.
func (s *Study) Rows(series int) []Row {
	baseline := s.Series[series]
	if s.OneBaseline {
		baseline = s.Series[0]
	}
	byCount := func(a, b Point) int { return cmp.Compare(a.Count, b.Count) }
	base := slices.MinFunc(baseline.Points, byCount)
	var rows []Row
	for _, p := range slices.SortedFunc(slices.Values(s.Series[series].Points), byCount) {
		r := Row{Point: p, Median: median(p.Seconds), Fastest: slices.Min(p.Seconds), Slowest: slices.Max(p.Seconds)}
		r.Ideal = float64(p.Count) / float64(base.Count)
		r.Speedup = median(base.Seconds) / r.Median
		if s.Weak {
			r.Speedup *= r.Ideal
		}
		r.Efficiency = r.Speedup / r.Ideal
		rows = append(rows, r)
	}
	return rows
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Write makes the directory, and replaces the table and the picture in it.
func (s *Study) Write(dir string) error {
	if err := s.check(); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := replace(filepath.Join(dir, TableFile), s.writeTable); err != nil {
		return err
	}
	return replace(filepath.Join(dir, PictureFile), s.writePicture)
}

func (s *Study) check() error {
	if len(s.Series) == 0 {
		return errors.New("the study has no series")
	}
	for _, series := range s.Series {
		if len(series.Points) == 0 {
			return fmt.Errorf("the series %q has no points", series.Name)
		}
		for _, p := range series.Points {
			if p.Count < 1 || len(p.Seconds) == 0 || !(slices.Min(p.Seconds) > 0) || math.IsInf(slices.Max(p.Seconds), 0) {
				return fmt.Errorf("the series %q has the times %v on %d %s, which cannot be plotted", series.Name, p.Seconds, p.Count, s.unit())
			}
		}
	}
	return nil
}

func (s *Study) unit() string { return either(s.GPUs, "GPUs", "ranks") }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// replace writes a file whole or not at all.
func replace(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(path, content.Bytes())
}
