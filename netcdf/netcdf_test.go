package netcdf_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/rangemapper"
)

type (
	texts     = map[string]string
	axes      = map[string]netcdf.Axis
	variables = map[string]netcdf.Variable
)

// write writes the same fields at the times 1.5 and 2.5.
func write(t *testing.T, path string, ranks int, layout netcdf.Layout, fields func(*celerity.Queue) netcdf.Fields, options ...output.Option) error {
	return celerity.Run(t.Context(), func(q *celerity.Queue) error {
		file, err := netcdf.Open(q, path, layout, options...)
		if err == nil {
			file.Write(1.5, fields(q))
			file.Write(2.5, fields(q))
		}
		return err
	}, celerity.WithRanks(ranks))
}

// onAnySplit returns the path of a file, which must have the same bytes on 1 and 5 ranks.
func onAnySplit(t *testing.T, layout netcdf.Layout, fields func(*celerity.Queue) netcdf.Fields) string {
	t.Helper()
	dirs := []string{t.TempDir(), t.TempDir()}
	for i, ranks := range []int{1, 5} {
		if err := write(t, filepath.Join(dirs[i], "run.nc"), ranks, layout, fields); err != nil {
			t.Fatal(err)
		}
	}
	if !maps.Equal(outputtest.Files(t, dirs[0]), outputtest.Files(t, dirs[1])) {
		t.Error("five ranks wrote other bytes than one")
	}
	return filepath.Join(dirs[1], "run.nc")
}

func three[T any](q *celerity.Queue, a, b, c T) buffer.Buffer1[T] {
	return buffer.From1(q, []T{a, b, c})
}

var described = netcdf.Layout{
	Axes:       axes{"time": {Units: "s"}, "x": {Origin: 10, Spacing: 0.5, Units: "m"}, "level": {Values: []float64{1000, 850}}},
	Variables:  variables{"inner <a&b>": {Axes: []string{"level", "x"}, Box: grid.Size(4, 5).Grow(-1), Units: "K", Attributes: texts{"note": "one\ntwo °"}}},
	Attributes: texts{"title": "a test"},
}

func everyNarrowType(q *celerity.Queue) netcdf.Fields {
	type cell struct {
		Solid bool
		Flow  [2]float32
	}
	count := make([]float64, 20)
	for i := range count {
		count[i] = float64(i)
	}
	return netcdf.Fields{
		"i8": three[int8](q, -128, 127, 1), "i16": three[int16](q, -300, 2, 1), "i32": three[int32](q, -70000, 2, 1),
		"u8": three[uint8](q, 255, 2, 1), "u16": three[uint16](q, 65535, 2, 1), "u32": three[uint32](q, 1<<32-1, 2, 1),
		"psi": three[complex64](q, 1+2i, 3+4i, 5), "cell": three(q, cell{true, [2]float32{1, 2}}, cell{}, cell{true, [2]float32{3, 4}}),
		"energy": buffer.FromValue(q, 0.125), "inner <a&b>": buffer.From2(q, count, 4, 5),
	}
}

func wideTypes(q *celerity.Queue) netcdf.Fields {
	return netcdf.Fields{"count": three(q, -1<<30, 0, 7), "hash": three[uint64](q, 1<<63, 0, 7), "u8": three[uint8](q, 255, 2, 1)}
}

func TestFieldsOfEveryTypeComeBackWithTheirDimensionsAndAttributes(t *testing.T) {
	want := outputtest.NetCDFFile{Version: 2, Attributes: described.Attributes, Variables: map[string]outputtest.NetCDFVariable{}}
	add := func(name, kind, dimensions string, attributes texts, values ...float64) {
		if strings.HasPrefix(dimensions, "time") && name != "time" {
			values = append(values, values...)
		}
		want.Variables[name] = outputtest.NetCDFVariable{Type: kind, Dimensions: strings.Fields(dimensions), Attributes: attributes, Values: values}
	}
	unsigned := texts{"_Unsigned": "true"}
	add("time", "Float64", "time", texts{"units": "s"}, 1.5, 2.5)
	add("x", "Float64", "x", texts{"units": "m"}, 10, 10.5, 11)
	add("level", "Float64", "level", nil, 1000, 850)
	add("i8", "Int8", "time x", nil, -128, 127, 1)
	add("i16", "Int16", "time x", nil, -300, 2, 1)
	add("i32", "Int32", "time x", nil, -70000, 2, 1)
	add("u8", "UInt8", "time x", unsigned, 255, 2, 1)
	add("u16", "UInt16", "time x", unsigned, 65535, 2, 1)
	add("u32", "UInt32", "time x", unsigned, 1<<32-1, 2, 1)
	add("psi_real", "Float32", "time x", nil, 1, 3, 5)
	add("psi_imag", "Float32", "time x", nil, 2, 4, 0)
	add("cell_Solid", "Int8", "time x", texts{"dtype": "bool"}, 1, 0, 1)
	add("cell_Flow", "Float32", "time x cell_Flow_component", nil, 1, 2, 0, 0, 3, 4)
	add("energy", "Float64", "time", nil, 0.125)
	add("inner <a&b>", "Float64", "time level x", texts{"units": "K", "note": "one\ntwo °"}, 6, 7, 8, 11, 12, 13)
	if diff := cmp.Diff(want, outputtest.NetCDF(t, onAnySplit(t, described, everyNarrowType))); diff != "" {
		t.Error(diff)
	}
}

func TestIntegersOf64BitsGetTheFormatThatHasThem(t *testing.T) {
	path := onAnySplit(t, netcdf.Layout{}, wideTypes)
	if err := write(t, path, 2, netcdf.Layout{}, wideTypes, output.Resume(1.5)); err != nil {
		t.Fatal(err)
	}
	if f := outputtest.NetCDF(t, path); f.Version != 5 || !cmp.Equal(f.Variables["hash"].Values, []float64{1 << 63, 0, 7, 1 << 63, 0, 7}) {
		t.Errorf("the file is %+v", f)
	}
}

func TestTheRealXarrayFindsTheTypesTheNumbersAndTheCoordinates(t *testing.T) {
	const script = `
import sys, xarray
for engine in "netcdf4", "scipy":
    d = xarray.open_dataset(sys.argv[1], engine=engine).sel(time=2.5)
    inner = d["inner <a&b>"]
    assert inner.sel(level=850, x=10.5) == 12 and inner.units == "K" and inner.note == "one\ntwo °" and d.title == "a test"
    print(*[f"{d[n].dtype} {d[n].values.ravel()[0]}" for n in "i8 i16 i32 u8 u16 u32 psi_imag cell_Solid energy".split()], d.cell_Flow.values[2])
d = xarray.open_dataset(sys.argv[2])
print(*[f"{d[n].dtype} {d[n].values[1, 0]}" for n in ("count", "hash", "u8")])
`
	got := outputtest.Python(t, script, onAnySplit(t, described, everyNarrowType), onAnySplit(t, netcdf.Layout{}, wideTypes))
	narrow := "int8 -128 int16 -300 int32 -70000 uint8 255 uint16 65535 uint32 4294967295 float32 2.0 bool True float64 0.125 [3. 4.]\n"
	if want := narrow + narrow + "int64 -1073741824 uint64 9223372036854775808 uint8 255\n"; got != want {
		t.Errorf("xarray printed\n%swant\n%s", got, want)
	}
}

type setLast struct{ Out buffer.Write2[float64] }

func (s *setLast) Run(*celerity.Host) error {
	s.Out.Set(s.Out.Len(0)-1, s.Out.Len(1)-1, 42)
	return nil
}

func TestTheRealXarrayReadsAFrameOfMoreThan4GiB(t *testing.T) {
	if !testenv.Long || testing.Short() {
		t.Skip("it writes 4 GiB")
	}
	const rows, columns = 1<<15 + 1, 1 << 14
	path := filepath.Join(t.TempDir(), "huge.nc")
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		u := buffer.Zeros2[float64](q, rows, columns)
		celerity.HostOnce(q, setLast{u.Write(rangemapper.Fixed(u.Bounds().With(0, rows-1, rows)))})
		file, err := netcdf.Open(q, path, netcdf.Layout{})
		if err == nil {
			file.Write(0, netcdf.Fields{"u": u, "v": buffer.FromValue(q, 7.0)})
		}
		return err
	}, celerity.WithRanks(2))
	if err != nil {
		t.Fatal(err)
	}
	if got := outputtest.Python(t, "import sys, xarray; d = xarray.open_dataset(sys.argv[1]); print(d.u[0, -1, -2:].values, d.v.values)", path); got != "[ 0. 42.] [7.]\n" {
		t.Errorf("xarray printed %s", got)
	}
}

func TestAMistakeIsAnErrorThatNamesTheCauseAndWritesNothing(t *testing.T) {
	for _, c := range []struct {
		want   string
		layout netcdf.Layout
		names  []string // of fields of three numbers, but for "long"
	}{
		{"needs a field", netcdf.Layout{}, nil},
		{"has 1 to 256 bytes", netcdf.Layout{}, []string{strings.Repeat("u", 257)}},
		{"starts with a letter", netcdf.Layout{}, []string{"-u"}},
		{"has no '/'", netcdf.Layout{}, []string{"du/dt"}},
		{"no control character", netcdf.Layout{}, []string{"u\n"}},
		{"no space at its end", netcdf.Layout{}, []string{"u "}},
		{"is UTF-8", netcdf.Layout{}, []string{"caf\xe9"}},
		{"normal form C", netcdf.Layout{}, []string{"cafe\u0301"}},
		{`"time" of a variable is also`, netcdf.Layout{}, []string{"time"}},
		{`"x" of a variable is also`, netcdf.Layout{}, []string{"x"}},
		{`"x" is 3, and another field's is 4`, netcdf.Layout{}, []string{"long", "u"}},
		{`"v", and there is no such field`, netcdf.Layout{Variables: variables{"v": {}}}, []string{"u"}},
		{"the layout names 2", netcdf.Layout{Variables: variables{"u": {Axes: []string{"a", "b"}}}}, []string{"u"}},
		{`the dimension "time" twice`, netcdf.Layout{Variables: variables{"u": {Axes: []string{"time"}}}}, []string{"u"}},
		{"not a part of its bounds", netcdf.Layout{Variables: variables{"u": {Box: grid.Size(4)}}}, []string{"u"}},
		{`"y": no field has`, netcdf.Layout{Axes: axes{"y": {}}}, []string{"u"}},
		{"it has 1 values", netcdf.Layout{Axes: axes{"x": {Values: []float64{1}}}}, []string{"u"}},
		{"are not finite", netcdf.Layout{Axes: axes{"x": {Spacing: math.Inf(1)}}}, []string{"u"}},
		{"times of the frames", netcdf.Layout{Axes: axes{"time": {Spacing: 2}}}, []string{"u"}},
		{"a rule to decode", netcdf.Layout{Variables: variables{"u": {Attributes: texts{"_FillValue": "0"}}}}, []string{"u"}},
		{"not text in UTF-8", netcdf.Layout{Attributes: texts{"title": "a\x00b"}}, []string{"u"}},
	} {
		dir := t.TempDir()
		err := write(t, filepath.Join(dir, "run.nc"), 2, c.layout, func(q *celerity.Queue) netcdf.Fields {
			fields := netcdf.Fields{}
			for _, name := range c.names {
				if fields[name] = three(q, 1.0, 2, 3); name == "long" {
					fields[name] = buffer.Zeros1[float64](q, 4)
				}
			}
			return fields
		})
		if !strings.Contains(fmt.Sprint(err), c.want) || len(outputtest.Files(t, dir)) > 0 {
			t.Errorf("want an error that says %q and no file, got %v", c.want, err)
		}
	}
}

func TestAResumedRunMayHaveOtherAttributesButNotOtherFields(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.nc")
	signed := func(q *celerity.Queue) netcdf.Fields { return netcdf.Fields{"u": three[int8](q, 1, 2, 3)} }
	if err := write(t, path, 1, netcdf.Layout{}, signed); err != nil {
		t.Fatal(err)
	}
	before := outputtest.Files(t, dir)
	more := func(fields func(*celerity.Queue) netcdf.Fields) error {
		return celerity.Run(t.Context(), func(q *celerity.Queue) error {
			file, err := netcdf.Open(q, path, netcdf.Layout{Attributes: texts{"history": "resumed"}}, output.Resume(1.5))
			if err == nil {
				file.Write(2.5, fields(q))
			}
			return err
		}, celerity.WithRanks(2))
	}
	err := more(func(q *celerity.Queue) netcdf.Fields { return netcdf.Fields{"u": three[uint8](q, 1, 2, 3)} })
	if want := `hold byte "u" (time, "x" = 3), and this one has unsigned byte`; !strings.Contains(fmt.Sprint(err), want) || !maps.Equal(outputtest.Files(t, dir), before) {
		t.Errorf("other fields gave %v, or changed the file", err)
	}
	if err := more(signed); err != nil || !maps.Equal(outputtest.Files(t, dir), before) {
		t.Errorf("the same fields gave %v, or another file", err)
	}
}

func TestADamagedHeaderIsRefusedOrReadButNeverACrash(t *testing.T) {
	path := onAnySplit(t, netcdf.Layout{}, wideTypes)
	whole, err := os.ReadFile(path)
	refused := 0
	if err == nil {
		err = celerity.Run(t.Context(), func(q *celerity.Queue) error {
			for i := range whole {
				damaged := []byte(string(whole))
				damaged[i] ^= []byte{0x7f, 0xff, 0x40}[i%3]
				if err := os.WriteFile(path, damaged, 0o666); err != nil {
					return err
				}
				if _, err := netcdf.Open(q, path, netcdf.Layout{}, output.Resume(2)); err != nil {
					refused++
				}
			}
			return nil
		}, celerity.WithRanks(1))
	}
	if err != nil || refused < len(whole)/2 {
		t.Errorf("%d of %d were refused, and the run ended with %v", refused, len(whole), err)
	}
}
