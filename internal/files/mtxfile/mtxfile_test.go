package mtxfile

import (
	"slices"
	"strings"
	"testing"
)

func thirds(count int) []int { return []int{0, count / 3, count / 3, count} }

const banner = "%%MatrixMarket matrix coordinate "

var samples = map[string][]Entry{
	banner + "real general\n% a comment\n\n2 3 2\n1 3 -1.5e1\n2 1 .25D+1":                  {{0, 2, -15}, {1, 0, 2.5}},
	"\ufeff%%MATRIXMARKET Matrix Coordinate Integer Symmetric\r\n2 2 2\r\n1 1 4\r\n2 1 -1": {{0, 0, 4}, {1, 0, -1}, {0, 1, -1}},
	banner + "pattern symmetric\n3 3 3\n 1\t2 % the upper half\n1 3\n%\n3 3\n\n":           {{0, 1, 1}, {1, 0, 1}, {0, 2, 1}, {2, 0, 1}, {2, 2, 1}},
	banner + "real skew-symmetric\n2 2 1\n2 1 3\n":                                         {{1, 0, 3}, {0, 1, -3}},
	banner + "real general\n0 0 0\n":                                                       nil,
}

func TestEachFormGivesItsEntries(t *testing.T) {
	for text, want := range samples {
		if m, err := Read(strings.NewReader(text), thirds); err != nil || !slices.Equal(slices.Concat(m.Parts...), want) {
			t.Errorf("%q gives %v, %v", text, m, err)
		}
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	const general = banner + "real general\n"
	for text, want := range map[string]string{
		"2 2 1\n1 1 1\n": "line 1: a Matrix Market file starts with %%MatrixMarket",
		"%%MatrixMarket matrix array real general\n":        `the format is "array", and must be coordinate`,
		banner + "complex general\n":                        `the field is "complex"`,
		banner + "real hermitian\n":                         `the symmetry is "hermitian"`,
		banner + "real symmetric\n2 3 0\n":                  "line 2: the header says symmetric, but the size is 2 × 3",
		banner + "real symmetric\n2 2 2\n2 1 1\n1 2 1\n":    "line 4: the header says symmetric, but there are entries on both sides",
		banner + "real skew-symmetric\n2 2 1\n1 1 1\n":      "on its diagonal",
		banner + "pattern general\n2 2 1\n1 1 1\n":          `there is "1" after an entry`,
		general + "3000000000 1 1\n":                        "beyond the limits",
		general + "2000000000 1 1\n1 1 1\n":                 "beyond the limit for 1 entries",
		general + "2 2 1000000000000\n1 1 1\n":              "ends after 1 of the 1000000000000 entries",
		general + "2 2 1\n0 1 1\n":                          "line 3: the row is 0, and must be from 1 to 2",
		general + "2 2 1\n1 1.5 1\n":                        `the column, a whole number of up to 18 digits, should be here, not "1.5"`,
		general + "2 2 1\n1 1 1e999\n":                      "a finite number",
		general + "2 2 1\n1 1\n":                            "the line ends where the value",
		general + "2 2 1\n1 1 1\n2 2 1\n":                   "line 4: there is more after the 1 entries",
		general + "2 2 1\n1 1 " + strings.Repeat("0", 5000): "a finite number",
	} {
		if _, err := Read(strings.NewReader(text), thirds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives %v, want %q", text, err, want)
		}
	}
}

// Whatever is taken lies within the matrix, and a rank that keeps nothing takes it too.
func FuzzRead(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Read(strings.NewReader(text), thirds)
		if _, other := Read(strings.NewReader(text), func(int) []int { return []int{0, 0} }); (err == nil) != (other == nil) {
			t.Fatalf("one rank gets %v, and another %v", err, other)
		}
		for _, e := range slices.Concat(m.Parts...) {
			if err == nil && (uint(e.Row) >= uint(m.Rows) || uint(e.Column) >= uint(m.Columns) || e.Value*0 != 0) {
				t.Errorf("a matrix of %d × %d has %v", m.Rows, m.Columns, e)
			}
		}
	})
}
