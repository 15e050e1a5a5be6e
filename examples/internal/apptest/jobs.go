package apptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"
	"gonum.org/v1/gonum/mat"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

// built returns a setting of this binary's build.
func built(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == key {
				return s.Value
			}
		}
	}
	return ""
}

func tagged(tag string) bool { return slices.Contains(strings.Split(testenv.Tags(), ","), tag) }

// gpus returns the GPU backends of this build.
func gpus() []string {
	return slices.DeleteFunc([]string{"cuda", "hip"}, func(tag string) bool { return !tagged(tag) })
}

// Cluster returns a job with the given ranks: under mpirun if this build has
// MPI, and on a GPU backend if it has one.
func Cluster(ranks int) Job {
	job := Job{Ranks: ranks, MPI: tagged("mpi")}
	if backends := gpus(); len(backends) > 0 {
		job.Backend = backends[0]
	}
	return job
}

// Splits returns the jobs whose results must all be the same. In a full test they have 1, 2, 3
// and 5 ranks with 1, 2 and 4 devices, on each backend, in one process and under mpirun.
// A long test adds a fifth of those to the few of a short one.
func Splits() []Job {
	backends := gpus()
	if len(backends) == 0 {
		backends = slices.Compact([]string{"go", Job{}.backend()})
	}
	var jobs, all []Job
	for _, backend := range backends {
		jobs, all = append(jobs, fewSplits(backend)...), append(all, allSplits(backend)...)
		if backend == "cpu" {
			jobs = append(jobs, Job{Ranks: 2, Backend: backend, Env: []string{"CELERITY_TEST_TINY_TILES=12345"}})
		}
	}
	for i, job := range all {
		if testenv.Full || testenv.Long && i%5 == 2 {
			jobs = append(jobs, job)
		}
	}
	for _, backend := range gpus() {
		jobs = append(jobs, streamOrders(backend)...)
	}
	return jobs
}

func allSplits(backend string) (jobs []Job) {
	for _, ranks := range []int{1, 2, 3, 5} {
		for _, devices := range []int{1, 2, 4} {
			job := Job{Ranks: ranks, Devices: devices, Backend: backend}
			jobs = append(jobs, job)
			if tagged("mpi") {
				jobs = append(jobs, underMPI(job))
			}
		}
	}
	return jobs
}

func fewSplits(backend string) []Job {
	on := func(ranks, devices int) Job { return Job{Ranks: ranks, Devices: devices, Backend: backend} }
	switch {
	case backend == "go":
		return []Job{on(3, 2)}
	case backend == "cpu" && tagged("mpi"):
		return []Job{on(1, 1), underMPI(on(3, 2)), on(5, 4)}
	case backend == "cpu":
		return []Job{on(1, 1), on(3, 2), on(5, 4)}
	case onStandIn():
		return []Job{on(3, 2)}
	}
	return []Job{on(1, 1), on(3, 2), on(5, 1)}
}

func onStandIn() bool { return os.Getenv("STANDIN") != "" }

func underMPI(job Job) Job {
	job.MPI = true
	if job.Devices == 2 { // naming MPI's transports sends even small messages through it
		job.Env = []string{"OMPI_MCA_btl=self,vader"}
	}
	return job
}

// OtherCollectives returns jobs whose collectives travel in other ways than by default.
func OtherCollectives() (jobs []Job) {
	for _, how := range []string{"off", "ring", "tree"} {
		jobs = append(jobs, Job{Ranks: 5, Env: []string{"CELERITY_COLLECTIVES=" + how}})
	}
	return jobs
}

// Messages runs the program, and returns how many messages its ranks have sent.
func (j Job) Messages(t *testing.T, args ...string) (sent int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stats.json")
	j.Env = append(slices.Clip(j.Env), "CELERITY_STATS="+path)
	j.Run(t, args...)
	var ranks []struct {
		Sent int `json:"messages_sent"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &ranks)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range ranks {
		sent += r.Sent
	}
	return sent
}

// streamOrders returns jobs in which the stand-in driver orders its streams differently.
func streamOrders(backend string) []Job {
	jobs := make([]Job, testenv.Size(2, 2, 12))
	if onStandIn() && !testenv.Long {
		jobs = jobs[:1]
	}
	for seed := range jobs {
		jobs[seed] = Job{Ranks: 2, Devices: 4, Backend: backend, MPI: tagged("mpi"), Env: []string{fmt.Sprint("STANDIN_SEED=", seed+1)}}
	}
	return jobs
}

// Output runs the program with -out, and returns the file and the summary.
func (j Job) Output(t *testing.T, args ...string) ([]byte, Summary) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	summary := j.Run(t, append([]string{"-out", path}, args...)...)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data, summary
}

// SameEverywhere checks that each job writes the bytes, and reports the results,
// of a run of the kernels as Go on one device. It returns those.
func SameEverywhere(t *testing.T, jobs []Job, args ...string) ([]byte, Summary) {
	t.Helper()
	want, wantSummary := Job{Backend: "go"}.Output(t, args...)
	for _, job := range jobs {
		got, summary := job.Output(t, args...)
		if !bytes.Equal(got, want) {
			t.Errorf("%v %q: the output differs from that of one device", job, args)
		}
		for name, value := range wantSummary {
			if name != "ranks" && name != "devices" && name != "seconds" && summary[name] != value {
				t.Errorf("%v %q: %s is %v, but %v on one device", job, args, name, summary[name], value)
			}
		}
	}
	return want, wantSummary
}

// DryRun checks that the program schedules all its steps for many ranks, prints
// its summary, and writes nothing.
func DryRun(t *testing.T, steps int, args ...string) {
	t.Helper()
	dir := t.TempDir()
	s := Job{Env: []string{"CELERITY_DRY_RUN=64"}}.Run(t, append([]string{"-out", filepath.Join(dir, "out"), "-steps", fmt.Sprint(steps)}, args...)...)
	if s["ranks"] != 64 || s["steps"] != float64(steps) || s["seconds"] <= 0 {
		t.Errorf("the summary of a dry run of %d steps on 64 ranks is %v", steps, s)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("a dry run wrote %v", files)
	}
}

// Array decodes a .npy file, with another reader than the one under test.
func Array[T any](t *testing.T, file []byte) (values []T, shape []int) {
	t.Helper()
	r, err := npyio.NewReader(bytes.NewReader(file))
	if err == nil {
		err = r.Read(&values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return values, r.Header.Descr.Shape
}

// Matrix writes a .npy file of float64 values, and returns its path.
func Matrix(t *testing.T, rows, columns int, at func(i, j int) float64) string {
	t.Helper()
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, m)
	var file bytes.Buffer
	if err := npyio.Write(&file, m); err != nil {
		t.Fatal(err)
	}
	return File(t, file.Bytes())
}

// File writes a temporary file, and returns its path.
func File(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// Movie runs the program with -gif, and returns the file and its frames.
func (j Job) Movie(t *testing.T, args ...string) ([]byte, []*image.Paletted) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "movie.gif")
	j.Run(t, append([]string{"-gif", path}, args...)...)
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	movie, err := gif.DecodeAll(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return file, movie.Image
}
