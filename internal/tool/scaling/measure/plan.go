// Package measure runs a program on several numbers of ranks, here or through
// Slurm scripts, and gathers the times into a [scaling.Study].
//
// Both ways leave the same files, and every result is read back from them:
//
//	DIR/study-1/plan.json
//	DIR/study-1/ranks-4/run-1.out, run-1.err   what the program printed
//	DIR/study-1/ranks-4/run-1.json             its statistics, once it has succeeded
package measure

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/textfile"
	"github.com/celerity-go/celerity/internal/tool/scaling"
)

const (
	planFormat  = 1
	planFile    = "plan.json"
	studyPrefix = "study-"

	mostPlanMiB   = 1
	mostRuns      = 10000 // of one point
	mostRunsInAll = 100000
	// mostCommandBytes is for the commands and settings of all points together.
	mostCommandBytes = 16 << 20
)

// A Plan says what a study runs. It is stored with the results.
type Plan struct {
	Format  int      `json:"format"`
	Name    string   `json:"name"`
	Title   string   `json:"title,omitzero"`
	Command []string `json:"command"`
	Ranks   []int    `json:"ranks"`
	Weak    bool     `json:"weak"`
	Warmup  int      `json:"warmup"`
	Repeats int      `json:"repeats"`
	Timed   Timed    `json:"time"`
	// Launcher is a command that lacks only -n. Without one the ranks share a process.
	Launcher     []string `json:"launcher"`
	RanksPerNode int      `json:"ranks_per_node,omitzero"`

	// [Plan.Prepare] sets the rest.
	WorkDir  string   `json:"directory"`
	Settings []string `json:"settings"` // NAME=value
	// LocalCores is this machine's number of cores, if all ranks run on it.
	LocalCores int `json:"local_cores,omitzero"`

	dir string // of the study, absolute
}

func (p *Plan) check() error {
	switch {
	case len(p.Command) == 0:
		return errors.New("no program is given")
	case len(p.Ranks) == 0 || slices.Min(p.Ranks) < 1:
		return errors.New("-ranks is missing: give a list such as 1,2,4")
	case p.Repeats < 1 || p.Repeats > mostRuns:
		return fmt.Errorf("-repeats is %d, and must be from 1 to %d", p.Repeats, mostRuns)
	case p.Warmup < 0 || p.Warmup > mostRuns:
		return fmt.Errorf("-warmup is %d, and must be from 0 to %d", p.Warmup, mostRuns)
	case len(p.Ranks)*(p.Warmup+p.Repeats) > mostRunsInAll:
		return fmt.Errorf("the study has %d runs, and the limit is %d", len(p.Ranks)*(p.Warmup+p.Repeats), mostRunsInAll)
	case len(p.Ranks)*len(strings.Join(slices.Concat(p.Settings, p.Command), " ")) > mostCommandBytes:
		return fmt.Errorf("the commands of its %d points are together longer than the limit of %d MiB", len(p.Ranks), mostCommandBytes>>20)
	case p.RanksPerNode < 0:
		return fmt.Errorf("-ranks-per-node is %d, and must be at least 1", p.RanksPerNode)
	case p.RanksPerNode > 0 && !p.usesSrun():
		return errors.New(`-ranks-per-node needs srun; with mpirun write -launcher "mpirun --map-by ppr:4:node" (Open MPI) or "mpirun -ppn 4" (MPICH)`)
	}
	for _, ranks := range p.Ranks {
		if _, err := p.program(ranks); err != nil {
			return err
		}
	}
	return p.Timed.Check()
}

// program returns the program and its arguments for one point.
func (p *Plan) program(ranks int) ([]string, error) {
	if !p.Weak {
		return p.Command, nil
	}
	args, err := scaling.Expand(p.Command[1:], ranks)
	return append([]string{p.Command[0]}, args...), err
}

// Create stores the plan in a new folder inside out. An earlier study there keeps
// its folder, which also takes in its table and its picture.
func (p *Plan) Create(out string) error {
	out, err := filepath.Abs(out)
	if err == nil {
		err = os.MkdirAll(out, 0o777)
	}
	if err != nil {
		return err
	}
	earlier := latestStudy(out)
	p.Format, p.dir = planFormat, studyDir(out, earlier+1)
	if err := os.Mkdir(p.dir, 0o777); err != nil {
		return err
	}
	for _, name := range []string{scaling.TableFile, scaling.PictureFile} {
		if earlier > 0 {
			if err := os.Rename(filepath.Join(out, name), filepath.Join(studyDir(out, earlier), name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	text, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(p.dir, planFile), append(text, '\n'))
}

func studyDir(out string, number int) string {
	return filepath.Join(out, studyPrefix+strconv.Itoa(number))
}

// latestStudy returns 0 if there is none.
func latestStudy(out string) (number int) {
	entries, _ := os.ReadDir(out)
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), studyPrefix); ok {
			n, _ := strconv.Atoi(digits)
			number = max(number, n)
		}
	}
	return number
}

// Open reads the plan of the study in dir, or of the latest one inside it.
func Open(dir string) (*Plan, error) {
	whole, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if latest := latestStudy(whole); latest > 0 {
		whole = studyDir(whole, latest)
	}
	p := &Plan{dir: whole}
	err = readJSON(filepath.Join(whole, planFile), mostPlanMiB, p)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s holds no study: give the folder that was the -out of celerity scale", dir)
	case err != nil:
		return nil, err
	case p.Format != planFormat:
		err = fmt.Errorf("it has the format %d, and this version reads only %d", p.Format, planFormat)
	default:
		err = p.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(whole, planFile), err)
	}
	return p, nil
}

func readJSON[T any](path string, limitMiB int, into *T) error {
	text, err := textfile.Read(path, limitMiB)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// A run is one start of the program. Its files differ in their endings.
type run struct {
	ranks  int
	number int // from 1
	warmup bool
	path   string
}

const (
	outEnding     = ".out"
	errEnding     = ".err"
	pendingEnding = ".pending" // the statistics, until the launcher has succeeded
	statsEnding   = ".json"
)

func (p *Plan) pointDir(ranks int) string {
	return filepath.Join(p.dir, fmt.Sprintf("ranks-%d", ranks))
}

// runs returns the warm-ups of a point, and its timed runs.
func (p *Plan) runs(ranks int) (warmups, timed []run) {
	for i := 1; i <= p.Warmup; i++ {
		warmups = append(warmups, run{ranks, i, true, filepath.Join(p.pointDir(ranks), fmt.Sprintf("warmup-%d", i))})
	}
	for i := 1; i <= p.Repeats; i++ {
		timed = append(timed, run{ranks, i, false, filepath.Join(p.pointDir(ranks), fmt.Sprintf("run-%d", i))})
	}
	return warmups, timed
}

func (r run) finished() bool {
	_, err := os.Stat(r.path + statsEnding)
	return !errors.Is(err, fs.ErrNotExist)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
