//go:build unix

package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/transport/mpi"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

var awkward = []string{"a b", `"double"`, "it's", "", "$HOME", "`id`", `back\slash`, "#hash", "*", "~", ":", "-mca", "--", "-n", "x;y", "two\nlines", "=1", "{n}", "%j", "é"}

// mockLauncher starts one process that holds all the ranks. Like a real one on
// another node, it passes on no settings, and takes a colon for itself.
const mockLauncher = `echo "${0##*/} $*" | sed 's, /bin/sh .*,,;q' >>"$DESK/launches"
for word; do [ "$word" = : ] && exit 9; done
while case $1 in -n) ranks=$2; shift ;; -*) ;; *) false ;; esac; do shift; done
exec env -i SELF="$SELF" GORACE="$GORACE" CELERITY_RANKS="$ranks" "$@"`

// mockSbatch only queues a copy of the script, as the real one does.
const mockSbatch = `for script; do :; done
mkdir -p "$DESK/queue" && cp "$script" "$DESK/queue/" && echo "sbatch $*" >>"$DESK/launches"`

func newScaleDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.script("bin/mpirun", mockLauncher)
	d.script("bin/srun", mockLauncher)
	d.script("bin/sbatch", mockSbatch)
	d.script("my prog", `exec "$SELF" `+beScaled+` "$@"`)
	return d
}

// columns returns some columns of a scaling.csv, as "a b, a b".
func (d *desk) columns(dir string, names ...string) string {
	d.Helper()
	records, err := csv.NewReader(strings.NewReader(d.read(dir + "/scaling.csv"))).ReadAll()
	if err != nil || !d.has(dir+"/scaling.png") {
		d.Fatalf("%s lacks a sound table or its picture: %v", dir, err)
	}
	var rows []string
	for _, record := range records[1:] {
		var cells []string
		for _, name := range names {
			cells = append(cells, record[slices.Index(records[0], name)])
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, ", ")
}

func (d *desk) equal(got, want string) {
	d.Helper()
	if got != want {
		d.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func runsOf(args []string, ranks ...int) (text string) {
	for _, n := range ranks {
		text += fmt.Sprintf("%d %q\n", n, args)
	}
	return text
}

func TestScaleDiscardsWarmUpsAndPassesArgumentsIntact(t *testing.T) {
	d := newScaleDesk(t)
	out := d.celerity(true, "scale -ranks 3,1 -repeats 2 -time json -name =SUM(A1) -out out --", append([]string{"./my prog"}, awkward...)...)
	d.equal(d.read("runs"), runsOf(awkward, 1, 1, 1, 3, 3, 3))
	d.equal(d.columns("out", "ranks", "seconds_max", "speedup", "efficiency", "runs", "series"), "1 7 1 1 2 '=SUM(A1), 3 3 2.33333 0.777778 2 '=SUM(A1)")
	d.contains(out, "[1/6] 1 rank, warm-up: 100 s", "[6/6] 3 ranks, run 2 of 2: 3 s", "A rank has 1 thread and 1 device", "only with -weak")
}

func TestScaleTimesTheLoopOfAProgramThatSaysNothing(t *testing.T) {
	d := newScaleDesk(t)
	seconds := func() time.Duration {
		value, _ := strconv.ParseFloat(d.columns("out", "seconds"), 64)
		return time.Duration(value * 1e9)
	}
	d.contains(d.celerity(true, "scale -ranks 2 -warmup 0 -repeats 1 -launcher none -out out --", "./my prog", "-sleep"), "between the program's barriers 1 and 2")
	loop := seconds()
	d.contains(d.celerity(true, "scale -collect out -time run"), "the whole run")
	if whole := seconds(); loop < loopTime || whole-loop < setUpTime {
		t.Errorf("the loop took %v and the whole run %v, with pauses of %v before the loop and %v in it", loop, whole, setUpTime, loopTime)
	}
}

func TestWeakScalingWithSrunInsideAJob(t *testing.T) {
	d := newScaleDesk(t)
	d.set("SLURM_JOB_ID=7", "CELERITY_THREADS=2")
	out := d.celerity(true, "scale -weak -ranks 1,3 -ranks-per-node 2 -warmup 0 -repeats 1 -time json -out out --", "./my prog", "-size={100*sqrt(n)}")
	d.equal(d.read("runs"), runsOf([]string{"-size=100"}, 1)+runsOf([]string{"-size=173"}, 3))
	d.equal(d.read("launches"), "srun -n 1 --nodes=1 --ntasks-per-node=1 --kill-on-bad-exit=1\nsrun -n 3 --nodes=2 --ntasks-per-node=2 --kill-on-bad-exit=1\n")
	d.equal(d.columns("out", "speedup", "efficiency", "scaling"), "1 1 weak, 3 1 weak")
	d.contains(out, "A rank has 2 threads")
}

func TestSlurmScriptsAreCollectedAsTheyFinish(t *testing.T) {
	d := newScaleDesk(t)
	out := d.celerity(true, "scale -slurm -ranks 1,2,...,4 -ranks-per-node 2 -repeats 1 -time json -out out -sbatch --time=30 -sbatch",
		append([]string{"-p gpu --gres=gpu:4", "-launcher", "srun --mpi=pmix", "--", "./my prog"}, awkward...)...)
	d.run(true, "sh", "-c", out[strings.Index(out, "'/"):strings.Index(out, "\n  celerity")]+" --account=me")
	d.contains(d.read("launches"), "sbatch --account=me ranks-1.sbatch", "ranks-4.sbatch")
	d.contains(d.read("queue/ranks-4.sbatch"), "#SBATCH --ntasks=4 #SBATCH --nodes=2 #SBATCH --ntasks-per-node=2 #SBATCH --time=30 #SBATCH -p gpu --gres=gpu:4 set -e")
	d.contains(d.read("queue/ranks-1.sbatch"), "CELERITY_DEVICES=2")
	d.contains(d.celerity(false, "scale -collect out"), "no run has finished")

	job := func(success bool, ranks int) string {
		return d.run(success, "sh", "-c", fmt.Sprintf(`cd / && "$DESK/queue/ranks-%d.sbatch"`, ranks))
	}
	d.write("fail-4", "")
	job(true, 2)
	job(true, 1)
	d.contains(job(false, 4), "the mesh is inside out")
	d.equal(d.read("runs"), runsOf(awkward, 2, 2, 1, 1))
	d.contains(d.read("launches"), "srun --mpi=pmix -n 2 ")
	d.contains(d.celerity(true, "scale -collect out"), "on 4 ranks, 0 of 1 runs have finished")
	d.equal(d.columns("out", "ranks", "seconds"), "1 7, 2 4")

	os.Remove(d.path("fail-4"))
	job(true, 4)
	job(true, 2)
	d.equal(d.read("runs"), runsOf(awkward, 2, 2, 1, 1, 4, 4, 2))
	d.celerity(true, "scale -collect out")
	d.equal(d.columns("out", "ranks", "seconds"), "1 7, 2 4, 4 2.5")
}

func TestAnInterruptedStudyKeepsItsPointsAndResumes(t *testing.T) {
	d := newScaleDesk(t)
	d.write("warm-1", "")
	d.write("hang-2", "")
	command := d.command("celerity", "scale", "-ranks", "1,2", "-warmup", "0", "-repeats", "1", "-time", "json", "-out", "out", "--", "./my prog")
	var out strings.Builder
	command.Stdout, command.Stderr = &out, &out
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); !d.has("hanging") && time.Since(start) < time.Minute; {
		time.Sleep(5 * time.Millisecond)
	}
	command.Process.Signal(os.Interrupt)
	if err := command.Wait(); err == nil {
		t.Error("the interrupted study succeeded")
	}
	// The program has stopped early and succeeded, which must not count.
	d.equal(d.read("runs"), runsOf(nil, 1, 2))
	d.equal(d.columns("out", "ranks", "seconds"), "1 7")
	d.contains(out.String(), "interrupt", "celerity scale -resume out")

	d.contains(d.celerity(false, "scale -resume out -timeout 50ms"), "longer than the -timeout")
	os.Rename(d.path("hang-2"), d.path("fail-2"))
	d.contains(d.celerity(false, "scale -resume out"), "the run on 2 ranks failed", "the mesh is inside out")
	os.Remove(d.path("fail-2"))
	d.contains(d.celerity(true, "scale -resume out"), "[1/1] 2 ranks")
	d.equal(d.columns("out", "ranks", "seconds"), "1 7, 2 4")
}

func TestASecondStudyKeepsTheFirstAndCanBeComparedWithIt(t *testing.T) {
	d := newScaleDesk(t)
	for range 2 {
		d.celerity(true, "scale -ranks 1 -warmup 0 -repeats 1 -time json -out out --", "./my prog")
	}
	d.equal(d.columns("out/study-1", "seconds")+" then "+d.columns("out", "seconds"), "100 then 7")
	d.celerity(true, "scale -collect out/study-1 out -out both")
	d.equal(d.columns("both", "series", "speedup"), "out/study-1 1, out/study-2 14.2857")

	d.write("out/study-2/ranks-1/run-1.json", `[{"rank": 0,`)
	d.contains(d.celerity(false, "scale -collect out"), "run-1.json is damaged")
	d.write("out/study-2/plan.json", `{"format": 2}`)
	d.contains(d.celerity(false, "scale -collect out"), "has the format 2")
	d.equal(d.columns("out", "seconds"), "7")
}

func TestScaleExplainsBadInput(t *testing.T) {
	d := newScaleDesk(t)
	d.script("bin/prog", `exec "$SELF" `+beScaled)
	d.script("here", "")
	d.script("bin/lone", `shift 2; exec "$@"`)
	for line, want := range map[string]string{
		"-out o -- prog":                                "-ranks is missing",
		"-ranks 1 -- prog":                              "-out is missing",
		"-ranks 1 -out o":                               "no program",
		"-ranks 1 -out o prog -size 5":                  "come after --",
		"-ranks 1 2 -out o -- prog":                     `"2" is neither a flag`,
		"-ranks -1 -out o -- prog":                      `"-1" is not a whole number`,
		"-ranks 1 -repeats 0 -out o -- prog":            "-repeats is 0",
		"-ranks 1 -time wall -out o -- prog":            "valid values are loop, run and json",
		"-ranks 1 -out o -- ./nothing":                  "cannot run ./nothing",
		"-ranks 1 -out o -- here":                       "write ./here",
		"-ranks 1 -launcher nothing -out o -- prog":     "cannot find the launcher",
		"-ranks 1 -ranks-per-node 2 -out o -- prog":     "needs srun",
		"-ranks 1 -weak -out o -- prog {N}":             "{N} has no value",
		"-ranks 1 -slurm -sbatch time=5 -out o -- prog": "not a line of options",
		"-ranks 1 -out here -- prog":                    "not a directory",
		"-collect .":                                    "holds no study",
		"-collect . -ranks 1":                           "takes no other flags",
		"-ranks 1 -out started -- ./here":               "wrote no statistics",
		"-ranks 2 -launcher lone -out started -- prog":  "ran on 1 rank, not 2",
	} {
		d.contains(d.celerity(false, "scale "+line), want)
	}
	if d.has("o") {
		t.Error("a study that was refused has left a folder")
	}
}

func TestScaleWithARealMPI(t *testing.T) {
	d := newDesk(t)
	args := slices.Concat([]string{"-launcher", "env", "--", self(), beScaled}, awkward)
	const line = "scale -ranks 2 -warmup 0 -repeats 1 -out out"
	if !mpi.Built {
		d.contains(d.celerity(false, line, args...), "was built without MPI")
		return
	}
	d.set("OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_orte_tmpdir_base="+t.TempDir())
	args[1] = mpitest.Launcher(t)
	d.contains(d.celerity(true, line, args...), "barriers 1 and 2")
	d.equal(d.read("runs"), runsOf(awkward, 2))
}
