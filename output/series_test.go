package output_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"image/color"
	"image/gif"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/internal/test/outputtest"
	"github.com/celerity-go/celerity/netcdf"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/picture"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/vtk"
)

// The tests' fields have the frame's time, modulo this, in every cell.
const period = 50

type (
	field  = buffer.Buffer2[float32]
	writer = func(time float64, u field)
)

// A format is one of the packages that write series, in a folder of its own.
type format struct {
	index string // the file that lists the frames
	open  func(q *celerity.Queue, dir string, options ...output.Option) (writer, error)
	// read returns the value that each frame has in all its cells.
	read func(t *testing.T, dir string) []float64
}

var formats = map[string]format{
	"vtk": {"series.pvd", func(q *celerity.Queue, dir string, options ...output.Option) (writer, error) {
		s, err := vtk.Open(q, dir, options...)
		return func(time float64, u field) { s.Write(time, vtk.Image{Fields: vtk.Fields{"u": u}}) }, err
	}, func(t *testing.T, dir string) (values []float64) {
		for _, f := range outputtest.VTK(t, dir) {
			values = append(values, common(t, f.Time, f.Arrays["PointData.u"].Values))
		}
		return values
	}},
	"netcdf": {"run.nc", func(q *celerity.Queue, dir string, options ...output.Option) (writer, error) {
		f, err := netcdf.Open(q, filepath.Join(dir, "run.nc"), netcdf.Layout{}, options...)
		return func(time float64, u field) { f.Write(time, netcdf.Fields{"u": u}) }, err
	}, func(t *testing.T, dir string) (values []float64) {
		f := outputtest.NetCDF(t, filepath.Join(dir, "run.nc"))
		times, u := f.Variables["time"].Values, f.Variables["u"].Values
		for i, time := range times {
			values = append(values, common(t, time, u[i*len(u)/len(times):][:len(u)/len(times)]))
		}
		return values
	}},
	"gif": {"run.gif", func(q *celerity.Queue, dir string, options ...output.Option) (writer, error) {
		g, err := picture.OpenGIF(q, filepath.Join(dir, "run.gif"), options...)
		return func(time float64, u field) {
			picture.Add(g, time, u, picture.Range(0, period), picture.Palette(color.Black, color.White))
		}, err
	}, func(t *testing.T, dir string) (values []float64) {
		f, err := os.Open(filepath.Join(dir, "run.gif"))
		must(t, err)
		defer f.Close()
		movie, err := gif.DecodeAll(f)
		must(t, err)
		for _, frame := range movie.Image {
			brightness, _, _, _ := frame.At(50, 50).RGBA()
			values = append(values, math.Round(float64(brightness)*period/0xffff))
		}
		return values
	}},
}

// common checks that the cells of a frame have the value for its time, and returns that.
func common(t *testing.T, time float64, cells []float64) float64 {
	if want := math.Mod(time, period); slices.Min(cells) != want || slices.Max(cells) != want {
		t.Fatalf("the frame of time %v has values from %v to %v", time, slices.Min(cells), slices.Max(cells))
	}
	return cells[0]
}

type fill struct {
	Out   buffer.Write2[float32]
	Value float32
}

func (k *fill) Run(y, x int) { k.Out.Set(y, x, k.Value) }

// program opens a series, and writes frames at some times.
func (f format) program(dir string, option output.Option, times ...float64) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		write, err := f.open(q, dir, option)
		if err != nil {
			return err
		}
		u := buffer.New2[float32](q, 7, 100)
		for _, time := range times {
			celerity.For2(q, u.Bounds(), fill{u.Overwrite(rangemapper.OneToOne()), float32(math.Mod(time, period))})
			write(time, u)
		}
		return nil
	}
}

var fresh output.Option

func (f format) run(t *testing.T, ranks int, dir string, option output.Option, times ...float64) error {
	return celerity.Run(t.Context(), f.program(dir, option, times...), celerity.WithRanks(ranks), celerity.WithBackend("go"))
}

// mustHold checks that a folder has the very files that one run on one rank leaves for some times.
func (f format) mustHold(t *testing.T, dir string, times ...float64) {
	t.Helper()
	unbroken := t.TempDir()
	must(t, f.run(t, 1, unbroken, fresh, times...))
	if got := f.read(t, dir); !slices.Equal(got, times) || !maps.Equal(outputtest.Files(t, dir), outputtest.Files(t, unbroken)) {
		t.Fatalf("the series has the frames %v, or other files than one run writes for %v", got, times)
	}
}

func eachFormat(t *testing.T, test func(t *testing.T, f format, dir string)) {
	for name, f := range formats {
		t.Run(name, func(t *testing.T) { test(t, f, t.TempDir()) })
	}
}

func TestAResumedRunLeavesTheFilesOfAnUnbrokenOne(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		must(t, f.run(t, 3, dir, output.Resume(1), 2, 4, 6, 8, 10)) // there is nothing to go on with
		must(t, f.run(t, 2, dir, output.Resume(5)))                 // without a frame it drops nothing
		f.mustHold(t, dir, 2, 4, 6, 8, 10)
		must(t, f.run(t, 2, dir, output.Resume(5), 7))
		f.mustHold(t, dir, 2, 4, 7)
		must(t, f.run(t, 4, dir, output.Resume(7), 7, 9))
		must(t, f.run(t, 1, dir, output.Resume(11), 12))
		f.mustHold(t, dir, 2, 4, 7, 9, 12)
		must(t, f.run(t, 2, dir, output.Resume(1), 3))
		f.mustHold(t, dir, 3)
	})
}

func TestARunThatHasLookedForACheckpointResumesOnlyIfItHasFoundOne(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		for _, start := range []float64{0, 2} {
			must(t, f.run(t, 1, dir, output.Replace(), start, 4))
			checkpoints := t.TempDir()
			program := func(q *celerity.Queue) error {
				buffers := checkpoint.Buffers{"u": buffer.Zeros1[int](q, 2)}
				if _, err := checkpoint.Resume(q, checkpoints, nil, buffers); errors.Is(err, checkpoint.ErrNone) {
					checkpoint.Save(q, checkpoints, nil, buffers) // for the second run
				}
				return f.program(dir, output.Resume(start), start, 3)(q)
			}
			err := celerity.Run(t.Context(), program, celerity.WithRanks(2), celerity.WithBackend("go"))
			if !errors.Is(err, output.ErrUsed) || !strings.Contains(err.Error(), "starts afresh") {
				t.Errorf("a fresh run at the time %v ended with %v", start, err)
			}
			f.mustHold(t, dir, start, 4)
			must(t, celerity.Run(t.Context(), program, celerity.WithRanks(3), celerity.WithBackend("go")))
			f.mustHold(t, dir, start, 3)
		}
	})
}

func TestAFreshRunIsRefusedAtItsStartUnlessItIsToReplace(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		must(t, f.run(t, 2, dir, fresh, 0, 1, 2))
		for _, option := range []output.Option{fresh, output.Resume(0)} {
			must(t, celerity.Run(t.Context(), func(q *celerity.Queue) error {
				if _, err := f.open(q, dir, option); !errors.Is(err, output.ErrUsed) {
					t.Errorf("rank %d got %v", q.Rank(), err)
				}
				return q.Barrier()
			}, celerity.WithRanks(3)))
		}
		f.mustHold(t, dir, 0, 1, 2)
		must(t, f.run(t, 2, dir, output.Replace(), 5))
		f.mustHold(t, dir, 5)
	})
}

func TestAFileOfAnotherKindOrOneThatIsCutShortIsLeftAlone(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		must(t, f.run(t, 1, dir, fresh, 1, 2))
		whole := outputtest.Files(t, dir)[f.index]
		for _, content := range []string{"my notes", whole[:len(whole)/2], whole[:len(whole)-3]} {
			must(t, os.WriteFile(filepath.Join(dir, f.index), []byte(content), 0o666))
			refused, resumed := f.run(t, 2, dir, fresh, 3), f.run(t, 2, dir, output.Resume(2), 3)
			if !errors.Is(refused, output.ErrUsed) || !strings.Contains(fmt.Sprint(resumed), "cannot go on with") || outputtest.Files(t, dir)[f.index] != content {
				t.Errorf("a fresh run ended with %v, and a resumed one with %v", refused, resumed)
			}
		}
	})
}

func TestOfTwoJobsThatStartTogetherTheSecondToWriteFails(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			write, err := f.open(q, dir)
			if err = errors.Join(err, f.run(t, 1, dir, fresh, 1, 2)); err == nil {
				write(0, buffer.Zeros2[float32](q, 3, 3))
			}
			return err
		}, celerity.WithRanks(1), celerity.WithBackend("go"))
		if !strings.Contains(fmt.Sprint(err), "one job at a time") {
			t.Errorf("the second job ended with %v", err)
		}
		f.mustHold(t, dir, 1, 2)
	})
}

func TestAWrongTimeEndsTheRunAfterTheFramesBeforeIt(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		for want, time := range map[string]float64{"2 follows 2": 2, "1.5 follows 2": 1.5, "the time NaN": math.NaN()} {
			if err := f.run(t, 3, dir, output.Replace(), 1, 2, time, 4); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), "series_test.go:") {
				t.Errorf("want an error that says %q, got %v", want, err)
			}
			f.mustHold(t, dir, 1, 2)
		}
	})
}

func TestADryRunPlansItsFramesReplaysThemAndTouchesNoFile(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, dir string) {
		stats := filepath.Join(t.TempDir(), "stats.json")
		must(t, celerity.Run(t.Context(), func(q *celerity.Queue) error {
			write, err := f.open(q, filepath.Join(dir, "new"))
			u := buffer.Zeros2[float32](q, 5000, 5000)
			for step := 0; step < 8000 && err == nil; step++ {
				celerity.For2(q, u.Bounds(), fill{u.Write(rangemapper.OneToOne()), 0})
				if step%200 == 0 {
					write(float64(step), u)
				}
			}
			return err
		}, celerity.WithDryRun(12), celerity.WithStats(stats), celerity.WithBackend("go")))
		var ranks []struct {
			Tasks    int
			Replayed int
			Sent     int `json:"bytes_sent"`
		}
		text, _ := os.ReadFile(stats)
		must(t, json.Unmarshal(text, &ranks))
		if files, _ := os.ReadDir(dir); len(files) > 0 || ranks[0].Replayed < ranks[0].Tasks*8/10 || ranks[0].Sent > 40*5000*5000*4/12/10 {
			t.Errorf("it left %v, and its statistics are %s", files, text)
		}
	})
}
