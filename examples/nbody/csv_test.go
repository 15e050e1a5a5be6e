package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	heading = "mass,x,y,z,vx,vy,vz\n"
	rows    = "1.5,-2,3e2,4,0.25,6,7\n2,1.125,0,0,0,0,-1\n"
	clean   = heading + rows
)

var cleanBodies = []body{
	{1.5, vector[float64]{-2, 300, 4}, vector[float64]{0.25, 6, 7}},
	{2, vector[float64]{1.125, 0, 0}, vector[float64]{0, 0, -1}},
}

func replaced(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(clean) }

func savedForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced(",", "\t"))
	return map[string]string{
		"clean":                  clean,
		"semicolons":             replaced(",", ";"),
		"tabs":                   replaced(",", "\t"),
		"decimal commas":         replaced(",", ";", ".", ","),
		"quoted decimal commas":  replaced("1.5", `"1,5"`, "0.25", `"0,25"`, "1.125", `"1,125"`),
		"both marks":             replaced(",", ";", "1.125", "1,1250"),
		"byte-order mark":        "\ufeff" + clean,
		"UTF-16":                 utf16,
		"CRLF":                   replaced("\n", "\r\n"),
		"CR":                     replaced("\n", "\r"),
		"quotes":                 strings.TrimSuffix(`"`+replaced(",", `","`, "\n", "\"\n\""), `"`),
		"spaces":                 replaced(",", " , "),
		"title":                  "sep=,\nThe \"mass, x\" table; 2024\n\n" + clean,
		"empty rows":             replaced("\n", "\n\n,,,,,,\n  \n"),
		"comments":               "# made by NumPy\n# " + heading + "# a, b\n" + rows,
		"trailing delimiters":    replaced("\n", ",\n"),
		"Fortran and typeset":    replaced("3e2", "0.3D+03", "-2", "−2"),
		"savetxt":                "# " + replaced(",", " "),
		"savetxt with commas":    "# mass x y z vx vy vz\n" + rows,
		"savetxt, header as CSV": "# " + heading + strings.ReplaceAll(rows, ",", " "),
		"Fortran":                "! " + replaced(",", "  \t ", "\n", " \n   ", "3e2", "0.3+003"),
		"AMUSE":                  "#mass x y z vx vy vz\n#mass length length length length * time**-1\n" + strings.ReplaceAll(rows, ",", " "),
		"AMUSE's CSV":            "#" + heading + "#1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9\n" + rows,
		"other comments":         "% " + heading + "% Octave\n! Fortran\n" + rows,
		"a rule":                 replaced(",", " | ", "vz\n", "vz\n---:|:---\n"),
		"numbered columns":       "# 1:mass 2:x 3:y 4:z 5:vx 6:vy 7:vz\n" + rows,
		"numbers in brackets":    "# (1) mass (2) x (3) y (4) z (5) vx (6) vy (7) vz\n" + rows,
		"words before the names": "# 2 bodies: mass x y z vx vy vz\n" + rows,
		"spaces, decimal commas": replaced(",", " ", ".", ","),
		"closing comments":       replaced(",", " ", "7\n", "7 # the Sun\n# 9 9 9 9 9 9 9\n"),
		"columns in a note":      "# Columns: x, y, z, vx, vy, vz, mass\n" + clean,
		"columns in a title":     "name, mass, x, y, z, vx, vy, vz\n" + clean,
		"only a note":            "# Columns: mass, x, y, z, vx, vy, vz\n" + rows,
		"two notes":              "# mass x y z vx vy vz\n# units of mass x y z vx vy vz are natural\n" + rows,
		"other names":            "m,pos_x,Pos.Y,rz,v_x,v.y,vel z\n" + rows,
		"M beside mass":          "M," + heading + "9,1.5,-2,3e2,4,0.25,6,7\n9,2,1.125,0,0,0,0,-1\n",
		"pandas to_csv":          "," + heading + "0,1.5,-2,3e2,4,0.25,6,7\n1,2,1.125,0,0,0,0,-1\n",
		"pandas to_string":       "   mass x y z vx vy vz\n0  1.5 -2 3e2 4 0.25 6 7\n1  2 1.125 0 0 0 0 -1\n",
		"R write.table":          `"id" "mass" "x" "y" "z" "vx" "vy" "vz"` + "\n\"4\" 1 1.5 -2 3e2 4 0.25 6 7\n\"9\" 2 2 1.125 0 0 0 0 -1\n",
		"R, named rows":          heading + "\"The Sun\",1.5,-2,3e2,4,0.25,6,7\nIo,2,1.125,0,0,0,0,-1\n",
		"any order, any case":    "name,VZ,Vy,vx,Z,Y,X,Mass,note\nIo,7,6,0.25,4,3e2,-2,1.5,\"a,\nb\"\n,-1,0,0,0,0,1.125,2,\n",
	}
}

func TestAFileGivesTheSameBodiesHoweverItWasSaved(t *testing.T) {
	for name, text := range savedForms() {
		got, err := parseCSV(strings.NewReader(text), 64)
		if err != nil || !slices.Equal(got.bodies, cleanBodies) || got.warning != "" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAFileThatMayEndInsideANumberGetsAWarning(t *testing.T) {
	got, err := parseCSV(strings.NewReader(strings.TrimSpace(clean)), 64)
	if err != nil || !slices.Equal(got.bodies, cleanBodies) || !strings.Contains(got.warning, "cut short") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestADoubtfulFileIsRefusedWithThePlace(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "the file is empty"},
		{rows, "no header line"},
		{"title\n" + heading, "no bodies follow the header on line 2"},
		{replaced(",vy", ",speed"), "line 1: the header has no column named vy"},
		{replaced("vz", "vz,X"), "two columns are named x"},
		{"title\n\n" + replaced("0.25", "NaN"), `line 4, column vx: "NaN" is not a finite number`},
		{replaced("3e2", "3e200"), `line 2, column y: "3e200" is too large for -precision 32`},
		{replaced("3e2", ""), "line 2, column y is empty"},
		{replaced("3e2", "3 km"), `line 2, column y: "3 km" is not a plain number`},
		{replaced("3e2", `"1,234.5"`), "not a plain number"},
		{replaced("1.5", "-1.5"), `line 2, column mass: "-1.5" is negative`},
		{clean[:len(clean)-8], "line 3 has 4 fields, but the header has 7"},
		{clean + `"1`, "line 4: extraneous or missing"},
		{replaced(".", ","), "quote numbers with a decimal comma"},
		{replaced(",", ";", "0.25", "0,25"), `line 3, column x: "1.125" may have a decimal mark or a thousands separator`},
		{replaced("1.5", "#DIV/0!"), `line 2 is as long as a body's, but starts with "#DIV/0!"`},
		{heading + `"1,234",0,0,0,0,0,0` + "\n", `line 2, column mass: "1,234" may have a decimal mark or a thousands separator`},
		{"1 0 0 0 0 0 0\n", "add one above the numbers"},
		{"mass [kg],x [m],y [m],z [m],vx [m/s],vy [m/s],vz [m/s]\n" + rows, "line 1: the header gives units"},
		{"# m (kg) x (m) y (m) z (m) vx (m/s) vy (m/s) vz (m/s)\n" + rows, "line 1: the header gives units"},
		{"mass_kg,x_m,y_m,z_m,vx_ms,vy_ms,vz_ms\n" + rows, "line 1: the header gives units"},
		{"m/Msun x/pc y/pc z/pc vx/kms vy/kms vz/kms\n" + rows, "line 1: the header gives units"},
		{"# 7:mass 1:x 2:y 3:z 4:vx 5:vy 6:vz\n" + rows, "no header line"},
		{"# columns are mass x y z vx vy vz\n1 0 0 0 0 0 0\n", "the header on line 1 has 9: leave one name for each column"},
		{heading + "-,-,-,-,-,-,-\n", `"-" is not a plain number`},
		{"# " + heading + "# x,y,z,vx,vy,vz,mass\n" + rows, "lines 1 and 2 both name the columns"},
		{"mass x y z vx vy vz\n1 0 0 0 0 0 0 9\n1 1 0 0 0 0 0 9\n", "line 3 has 8 fields"},
		{"name mass x y z vx vy vz\nSun 1 0 0 0 0 0 0 9\n", "line 2 has 9 fields"},
		{heading + "1,5,0,0,0,0,0,0\n", "line 2 has 8 fields"},
		{heading + strings.Repeat("1,0,0,0,0,0,1.500e+03\n", 2) + "1,0,0,0,0,0,1.500e+0", "cut short"},
		{heading + strings.Repeat(",", 2<<20), "line 2 is longer than the limit"},
		{heading + `"` + strings.Repeat("\n\",,,\"", 1<<18), "line 2 opens a quote"},
		{"PK\x03\x04\x00", "not text"},
	} {
		if _, err := parseCSV(strings.NewReader(c.text), 32); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func FuzzWhatIsReadIsFiniteAndSurvivesWriting(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text), false)
		f.Add([]byte(text[:len(text)*2/3]), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, double bool) {
		bits := 32
		if double {
			bits = 64
		}
		first, err := parseCSV(bytes.NewReader(data), bits)
		if err != nil {
			return
		}
		var file bytes.Buffer
		if err := writeCSV(&file, first.bodies, bits); err != nil {
			t.Fatal(err)
		}
		second, err := parseCSV(&file, bits) // refuses what is not finite
		if err != nil || len(first.bodies) == 0 || !slices.Equal(first.bodies, second.bodies) {
			t.Errorf("read %v, and after writing it %v, %v", first.bodies, second.bodies, err)
		}
	})
}
