package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// CheckDirectives refuses what cannot stand on an #SBATCH line.
func CheckDirectives(directives []string) error {
	for _, d := range directives {
		if !strings.HasPrefix(d, "-") || strings.ContainsAny(d, "\r\n") {
			return fmt.Errorf("-sbatch %q is not a line of options, such as --time=30", d)
		}
	}
	return nil
}

// options returns the directives and the launcher's words, with a space before each value.
func (p *Plan) options(directives []string) string {
	return strings.ReplaceAll(strings.Join(slices.Concat(directives, p.Launcher), " "), "=", " ")
}

// gpusOfANode matches an option that gives a node's GPUs, whose number may follow their type.
var gpusOfANode = regexp.MustCompile(`(?:--gpus-per-node +|--gres +(?:\S+,)?gpu:)(?:[^\s:,]+:)?(\d+)(?:[\s,]|$)`)

// ShareGPUs gives a rank at every point the GPUs that it has on a full node. Otherwise one
// rank would drive all of a node's, and the study would compare four GPUs with four. It
// must follow [Plan.Prepare], and be given the same value of scripts.
func (p *Plan) ShareGPUs(directives []string, scripts bool) {
	count := ""
	if found := gpusOfANode.FindAllStringSubmatch(p.options(directives), -1); found != nil {
		count = found[len(found)-1][1]
	} else if !scripts {
		count = os.Getenv("SLURM_GPUS_ON_NODE")
	}
	gpus, _ := strconv.Atoi(count) // 0 if nothing tells
	if gpus > 0 && p.RanksPerNode > 0 && p.setting("CELERITY_DEVICES") == "" {
		p.Settings = append(p.Settings, fmt.Sprint("CELERITY_DEVICES=", max(gpus/p.RanksPerNode, 1)))
	}
}

// SlurmAdvice warns of options, among the directives and the launcher's, that confine each
// rank to its own GPUs. A study would then measure messages that pass through the host.
func (p *Plan) SlurmAdvice(directives []string) []string {
	options := p.options(directives)
	has := func(option string) bool { return strings.Contains(options, option) }
	confines := has("--gpus-per-task") || has("--ntasks-per-gpu") || has("--gpu-bind")
	if !confines || has("--gpu-bind none") || has("allow-task-sharing") {
		return nil
	}
	return []string{"Slurm may hide the ranks' GPUs from each other, and messages then pass through the host: use --gpus-per-node and --gpu-bind=none."}
}

// WriteScripts writes a batch script for each point, with an #SBATCH line for
// each directive. It returns the path of a script that submits them all.
func (p *Plan) WriteScripts(directives []string) (string, error) {
	submit := "#!/bin/sh\n# Submits every point of the study. Arguments go to sbatch.\nset -e\ncd " + process.Quote(p.dir) + "\n"
	for _, ranks := range p.Ranks {
		script, err := p.script(ranks, directives)
		if err != nil {
			return "", err
		}
		path := p.pointDir(ranks) + ".sbatch"
		if err := os.WriteFile(path, []byte(script), 0o777); err != nil {
			return "", err
		}
		submit += `sbatch "$@" ` + filepath.Base(path) + "\n"
	}
	path := filepath.Join(p.dir, "submit.sh")
	return path, os.WriteFile(path, []byte(submit), 0o777)
}

func (p *Plan) script(ranks int, directives []string) (string, error) {
	var s strings.Builder
	s.WriteString("#!/bin/sh\n")
	own := []string{fmt.Sprintf("--job-name=scale-%d", ranks), fmt.Sprintf("--output=ranks-%d.%%j.log", ranks), fmt.Sprintf("--ntasks=%d", ranks)}
	for _, d := range slices.Concat(own, p.placement(ranks), directives) {
		fmt.Fprintf(&s, "#SBATCH %s\n", d)
	}
	fmt.Fprintf(&s, `set -e
cd %s
mkdir -p %s

# Some versions of srun do not inherit --cpus-per-task from the job.
if [ -n "$SLURM_CPUS_PER_TASK" ]; then export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"; fi

# A run counts once it has succeeded, and is then not done again. The first that
# fails ends the job.
measure() {
	run=$1
	shift
	case ${run##*/} in run-*) if [ -e "$run%[6]s" ]; then return 0; fi ;; esac
	rm -f "$run%[3]s"
	"$@" >"$run%[4]s" 2>"$run%[5]s" || { cat "$run%[5]s" >&2; exit 1; }
	mv "$run%[3]s" "$run%[6]s"
}

`, process.Quote(p.WorkDir), process.Quote(p.pointDir(ranks)), pendingEnding, outEnding, errEnding, statsEnding)
	for _, r := range slices.Concat(p.runs(ranks)) {
		command, _, err := p.invocation(r)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&s, "measure %s \\\n\t%s\n", process.Quote(r.path), process.Join(command...))
	}
	return s.String(), nil
}
