package fft_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/fft"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/rangemapper"
)

// randomTrials draws shapes with one axis of any kind, and others so short that ranks outnumber them.
func randomTrials(count int) (trials []trial) {
	random := rand.New(rand.NewPCG(22, 3))
	for range count {
		lengths := make([]int, 1+random.IntN(3))
		for a := range lengths {
			lengths[a] = 1 + random.IntN([]int{3, 20}[random.IntN(2)])
		}
		if special := []int{37, 64, 77, 135, 149, 264}; random.IntN(2) == 0 {
			for a := range lengths {
				lengths[a] = min(lengths[a], 4)
			}
			lengths[random.IntN(len(lengths))] = special[random.IntN(len(special))]
		}
		trials = append(trials, inEachKind(lengths...)[random.IntN(4)])
	}
	return trials
}

func sameOnSplits(t *testing.T, trials []trial, splits ...celeritytest.Split) {
	for i, got := range celeritytest.Run(t, runAll(trials), splits...) {
		trials[i].check(t, got)
	}
}

func TestRandomShapesHaveTheSameBitsOnAnySplit(t *testing.T) {
	count := testenv.Size(8, 30, 200)
	if onGPUs() && !testenv.Full {
		count = 5
	}
	trials := append(randomTrials(count), trial{lengths: []int{1}}, trial{lengths: []int{1, 1, 1}}, trial{lengths: []int{2, 2}, real: true})
	sameOnSplits(t, trials, celeritytest.Split{}, celeritytest.Split{Ranks: 2, Devices: 2}, celeritytest.Split{Ranks: 5})
}

func TestPencilsHaveTheBitsOfOneDevice(t *testing.T) {
	trials := []trial{{lengths: []int{2, 12, 24}}, {lengths: []int{2, 6, 270}, real: true, single: true}, {lengths: []int{1, 9, 37}}}
	sameOnSplits(t, trials, celeritytest.Split{}, celeritytest.Split{Ranks: 3, Devices: 2})
}

func TestSlabsInPiecesHaveTheBitsOfOneDevice(t *testing.T) {
	fft.CutIntoPieces(t)
	trials := []trial{{lengths: []int{5, 5, 29}}, {lengths: []int{2, 17, 37}, real: true}, {lengths: []int{2, 260, 9}, single: true}}
	sameOnSplits(t, trials, celeritytest.Split{}, celeritytest.Split{Ranks: 2})
}

// Its stores pass the caches by, and the runtime may cut its transposition.
func TestALargeSquareHasTheBitsOfOneDevice(t *testing.T) {
	if !testenv.Long || onGPUs() {
		t.Skip("it takes seconds on a CPU; set CELERITY_TEST_LONG=1")
	}
	c := trial{lengths: []int{2048, 2048}, single: true}
	want := alone(t, c.run)
	c.check(t, want)
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		got, err := c.run(q)
		if err == nil && !(slices.Equal(got.Spectrum, want.Spectrum) && slices.Equal(got.Back, want.Back)) {
			err = errors.New("the results differ")
		}
		return err
	}, celerity.WithRanks(3))
	if err != nil {
		t.Error(err)
	}
}

func TestNarrowerVectorsGiveTheBitsOfGo(t *testing.T) {
	if runtime.GOARCH != "amd64" || onGPUs() {
		t.Skip("there is one width")
	}
	t.Setenv("GODEBUG", "cpu.avx512f=off,cpu.avx2=off")
	if testenv.InChild(t) {
		program := runAll(randomTrials(16))
		if !reflect.DeepEqual(alone(t, program, celerity.WithBackend("cpu")), alone(t, program, celerity.WithBackend("go"))) {
			t.Error("the results differ")
		}
	}
}

// scale2 and scale3 stand for a user's kernels, on a field or on a spectrum.
type scale2[T float64 | complex128] struct {
	From buffer.Read2[T]
	To   buffer.Write2[T]
}

func (k *scale2[T]) Run(i, j int) { k.To.Set(i, j, 2*k.From.At(i, j)) }

type scale3[T float64 | complex128] struct{ Data buffer.ReadWrite3[T] }

func (k *scale3[T]) Run(i, j, l int) { k.Data.Set(i, j, l, 2*k.Data.At(i, j, l)) }

func TestKernelsThatFollowASpectrumCoverItAndItsParts(t *testing.T) {
	c, own := trial{lengths: []int{6, 40}}, rangemapper.OneToOne()
	got := celeritytest.Run(t, func(q *celerity.Queue) ([]complex128, error) {
		plan := fft.New2[complex128](q, 6, 40)
		s, doubled := plan.NewSpectrum(), buffer.New2[complex128](q, 6, 40)
		plan.Forward(s, buffer.From2(q, c.field(), 6, 40))
		celerity.For2(q, s.Bounds(), scale2[complex128]{s.Read(own), doubled.Overwrite(own)})
		celerity.For2(q, s.Bounds().With(1, 13, 18), scale2[complex128]{doubled.Read(own), s.Write(own)})
		return celerity.Fence(q, s).Wait()
	}, celeritytest.Split{Backend: "go"}, celeritytest.Split{Ranks: 2, Devices: 2, Backend: "go"})
	want := c.byGonum()
	for row := range slices.Chunk(want, 40) {
		for j := 13; j < 18; j++ {
			row[j] *= 4
		}
	}
	if off := c.roundings(got, want); !(off <= mostRoundings) {
		t.Errorf("the spectrum is off by %.3g roundings times log n", off)
	}
}

// squareLoop has kernels on the field and on the spectrum, the second of them only through other buffers.
func squareLoop[T float64 | complex128](q *celerity.Queue, plan *fft.Plan[buffer.Buffer2[T], buffer.Buffer2[complex128]], n, steps int) {
	own, u, v, s := rangemapper.OneToOne(), buffer.Zeros2[T](q, n, n), buffer.New2[T](q, n, n), plan.NewSpectrum()
	between, last := buffer.New2[complex128](q, n, s.Bounds().Len(1)), buffer.New2[complex128](q, n, s.Bounds().Len(1))
	for range steps {
		celerity.For2(q, u.Bounds(), scale2[T]{u.Read(own), v.Overwrite(own)})
		plan.Forward(s, v)
		celerity.For2(q, s.Bounds(), scale2[complex128]{s.Read(own), between.Overwrite(own)})
		celerity.For2(q, s.Bounds(), scale2[complex128]{between.Read(own), last.Overwrite(own)})
		plan.Inverse(u, last)
	}
}

func cubeLoop[T float64 | complex128](q *celerity.Queue, plan *fft.Plan[buffer.Buffer3[T], buffer.Buffer3[complex128]], n, steps int) {
	own, u, s := rangemapper.OneToOne(), buffer.Zeros3[T](q, n, n, n), plan.NewSpectrum()
	for range steps {
		celerity.For3(q, u.Bounds(), scale3[T]{u.ReadWrite(own)})
		plan.Forward(s, u)
		celerity.For3(q, s.Bounds(), scale3[complex128]{s.ReadWrite(own)})
		plan.Inverse(u, s)
	}
}

type statistics struct {
	Tasks, Replayed int
	BytesSent       float64 `json:"bytes_sent"`
	PeakBytes       float64 `json:"peak_bytes"`
}

// dryRun returns the statistics of a rank in the middle of a job.
func dryRun(t *testing.T, ranks int, program func(*celerity.Queue), options ...celerity.Option) statistics {
	t.Helper()
	if onGPUs() {
		t.Skip("the kernels of these tests have no generated code")
	}
	path := filepath.Join(t.TempDir(), "stats.json")
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		program(q)
		return nil
	}, append(options, celerity.WithDryRun(ranks), celerity.WithDevices(1), celerity.WithBackend("go"), celerity.WithStats(path))...)
	data, unread := os.ReadFile(path)
	var all []statistics
	if err := errors.Join(err, unread, json.Unmarshal(data, &all)); err != nil {
		t.Fatal(err)
	}
	return all[0]
}

func TestKernelsOnTheSpectrumAddNoTranspositionAndTheLoopIsReplayed(t *testing.T) {
	const steps = 60
	for _, c := range []struct {
		name  string
		ranks int
		modes float64 // that the rank may send in a transform
		loop  func(*celerity.Queue)
	}{
		{"complex rows", 4, 512 * 128 * 3 / 4, func(q *celerity.Queue) { squareLoop(q, fft.New2[complex128](q, 512, 512), 512, steps) }},
		{"real rows", 7, 30 * 101, func(q *celerity.Queue) { squareLoop(q, fft.NewReal2[float64, complex128](q, 200, 200), 200, steps) }},
		{"slabs", 4, 64 * 64 * 16 * 3 / 4, func(q *celerity.Queue) { cubeLoop(q, fft.New3[complex128](q, 64, 64, 64), 64, steps) }},
		{"pieces", 2, 128 * 128 * 32, func(q *celerity.Queue) { cubeLoop(q, fft.New3[complex128](q, 128, 128, 128), 128, steps) }},
		{"pencils", 32, 2 * 16 * 16 * 16 / 32, func(q *celerity.Queue) { cubeLoop(q, fft.New3[complex128](q, 16, 16, 16), 16, steps) }},
	} {
		got := dryRun(t, c.ranks, c.loop)
		if sent := got.BytesSent / 16 / (2 * steps); sent > c.modes || sent < c.modes/2 {
			t.Errorf("%s: a transform sends %g modes, want up to %g", c.name, sent, c.modes)
		}
		if got.Replayed < got.Tasks*2/3 {
			t.Errorf("%s: %d of %d tasks were replayed", c.name, got.Replayed, got.Tasks)
		}
	}
}

func TestTheRuntimeCutsTheTranspositionOfALargeSquare(t *testing.T) {
	const n = 8192
	var plans strings.Builder
	dryRun(t, 4, func(q *celerity.Queue) { squareLoop(q, fft.New2[complex128](q, n, n), n, 2) }, celerity.WithExplanation(&plans))
	if !strings.Contains(plans.String(), "pieces") {
		t.Error(plans.String())
	}
}

func TestALargeCubeTakesAtMostFourSharesWithItsFieldAndItsSpectrum(t *testing.T) {
	ranks, n := 16, 512
	if testenv.Long {
		ranks, n = 1024, 2048
	}
	share := 16 * float64(n) * float64(n) * float64(n) / float64(ranks)
	got := dryRun(t, ranks, func(q *celerity.Queue) { cubeLoop(q, fft.New3[complex128](q, n, n, n), n, 3) })
	if t.Logf("%.2f shares", got.PeakBytes/share); got.PeakBytes > 4*share {
		t.Fail()
	}
}
