package scaling

import (
	"cmp"
	"encoding/csv"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// written returns the records of a study's table, and checks that its picture
// has a line for each series. CELERITY_TEST_PICTURES names a folder that keeps them.
func written(t *testing.T, s Study) []string {
	t.Helper()
	dir := filepath.Join(cmp.Or(os.Getenv("CELERITY_TEST_PICTURES"), t.TempDir()), t.Name())
	if err := s.Write(dir); err != nil {
		t.Fatal(err)
	}
	open := func(name string) *os.File {
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	picture, err := png.Decode(open(PictureFile))
	if err != nil {
		t.Fatal(err)
	}
	unseen := slices.Clone(colours[:len(s.Series)])
	for y := 0; y < picture.Bounds().Dy()*3/4; y += 2 { // above the legend
		for x := 0; x < picture.Bounds().Dx(); x += 2 {
			if i := slices.Index(unseen, picture.(*image.RGBA).RGBAAt(x, y)); i >= 0 {
				unseen = slices.Delete(unseen, i, i+1)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("the panels lack the colours %v", unseen)
	}
	records, err := csv.NewReader(open(TableFile)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, r := range records {
		lines = append(lines, strings.Join(r, "|"))
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

const columns = "|seconds|speedup|ideal_speedup|efficiency|seconds_min|seconds_max|runs|series|source|scaling|command|format"

func TestStrongScalingComparesMediansWithTheSmallestCount(t *testing.T) {
	got := written(t, Study{Title: "heat -size 4096", Series: []Series{{Name: "heat", Points: []Point{
		{8, []float64{4.5, 3.5}, "heat 'a b'"}, {2, []float64{13, 12, 11.5}, ""}, {4, []float64{6.4}, ""},
	}}}})
	expect(t, got, "ranks"+columns,
		"2|12|1|1|1|11.5|13|3|heat|measured|strong||1",
		"4|6.4|1.875|2|0.9375|6.4|6.4|1|heat|measured|strong||1",
		"8|4|3|4|0.75|3.5|4.5|2|heat|measured|strong|heat 'a b'|1")
}

func TestWeakScalingIsIdealAtAConstantTimeAndNamesStayText(t *testing.T) {
	got := written(t, Study{Title: strings.Repeat("a long <title>\n", 50), Weak: true, Series: []Series{
		{Name: `=1+"2",<b>`, Points: []Point{{1, []float64{2}, " @x"}, {2, []float64{2.5}, "-y"}}},
		{Name: "+z", Simulated: true, Points: []Point{{1, []float64{7}, ""}}},
	}})
	expect(t, got[1:],
		`1|2|1|1|1|2|2|1|'=1+"2",<b>|measured|weak|' @x|1`,
		`2|2.5|1.6|2|0.8|2.5|2.5|1|'=1+"2",<b>|measured|weak|'-y|1`,
		`1|7|1|1|1|7|7|1|'+z|simulated|weak||1`)
}

func TestSimulatedSeriesShareABaselineAndAreMarked(t *testing.T) {
	s := Study{Title: "heat on a model", GPUs: true, OneBaseline: true}
	for i, name := range []string{"default", "no overlap", "no lookahead"} {
		series := Series{Name: name, Simulated: true}
		for n := 4; n <= 128; n *= 2 {
			series.Points = append(series.Points, Point{Count: n, Seconds: []float64{124/float64(n) + float64(1+i*i)}})
		}
		s.Series = append(s.Series, series)
	}
	got := written(t, s)
	expect(t, []string{got[0], got[13]}, "gpus"+columns, "4|36|0.888889|1|0.888889|36|36|1|no lookahead|simulated|strong||1")
	expect(t, []string{s.heading()}, "Simulated strong scaling: heat on a model")
	s.Series[0].Simulated = false
	expect(t, []string{s.legend()[0][0].text, s.legend()[0][1].text}, "default", "no overlap (simulated)")
}

func TestTimesThatCannotBePlottedAreRefused(t *testing.T) {
	for _, seconds := range [][]float64{nil, {0}, {1, -1}, {1, math.NaN()}, {math.Inf(1)}} {
		s := Study{Series: []Series{{Points: []Point{{Count: 1, Seconds: seconds}}}}}
		if err := s.Write(t.TempDir()); err == nil {
			t.Errorf("%v was accepted", seconds)
		}
	}
}
