// Package launcher finds out whether mpirun, mpiexec or srun started this
// process, without the cost of starting MPI, and also in a build without it.
package launcher

import (
	"os"
	"strconv"
)

// A Job is what a launcher has told a process.
type Job struct {
	// Ranks is 0 if the launcher does not say.
	Rank, Ranks int
	Name        string // of the launcher, for messages
}

// Detect returns the job that this process is a rank of. A shell inside a Slurm
// allocation is no job.
func Detect() (Job, bool) { return detect(os.Getenv) }

// Slurm numbers the batch script and the shell of salloc from here up.
const specialSlurmSteps = 0xfffffff0

func detect(getenv func(string) string) (Job, bool) {
	read := func(name, rankVariable, ranksVariable string) (Job, bool) {
		rank, rankErr := strconv.Atoi(getenv(rankVariable))
		ranks, ranksErr := strconv.Atoi(getenv(ranksVariable))
		return Job{rank, ranks, name}, rankErr == nil && ranksErr == nil && 0 <= rank && rank < ranks
	}
	// An mpirun inside an allocation starts its daemons with srun, so Slurm's
	// variables may count nodes rather than ranks. They come last.
	if job, ok := read("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"); ok {
		return job, true
	}
	slurm, inStep := read("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 64)
	inStep = inStep && err == nil && step < specialSlurmSteps
	if job, ok := read("mpiexec", "PMI_RANK", "PMI_SIZE"); ok {
		if inStep && job.Ranks == slurm.Ranks {
			return slurm, true
		}
		return job, true
	}
	for _, variable := range []string{"PMIX_RANK", "PALS_RANKID"} {
		rank, err := strconv.Atoi(getenv(variable))
		switch {
		case err != nil || rank < 0:
		case inStep && rank == slurm.Rank:
			return slurm, true
		default:
			return Job{Rank: rank, Name: "mpiexec"}, true
		}
	}
	// A single task that is offered no way to start MPI is `srun --pty bash`, or
	// as good as.
	if inStep && slurm.Ranks > 1 {
		return slurm, true
	}
	return Job{}, false
}
