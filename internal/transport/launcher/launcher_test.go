package launcher

import (
	"strings"
	"testing"
)

func TestOnlyALaunchIsAJob(t *testing.T) {
	const step = "SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
	for environment, want := range map[string]Job{
		"": {},
		"OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 PMIX_RANK=2": {2, 3, "mpirun"},
		"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1":             {0, 1, "mpirun"},
		"PMI_RANK=0 PMI_SIZE=4":                                     {0, 4, "mpiexec"},
		"PMI_RANK=4 PMI_SIZE=x":                                     {},
		"PMIX_RANK=5":                                               {5, 0, "mpiexec"},

		step:                           {1, 2, "srun"},
		step + "PMIX_RANK=1":           {1, 2, "srun"},
		step + "PMI_RANK=1 PMI_SIZE=2": {1, 2, "srun"},
		step + "PMI_RANK=7 PMI_SIZE=8": {7, 8, "mpiexec"},
		step + "OMPI_COMM_WORLD_RANK=7 OMPI_COMM_WORLD_SIZE=8": {7, 8, "mpirun"},

		"SLURM_JOB_ID=9 SLURM_NTASKS=8 SLURM_PROCID=0":                   {}, // sbatch
		"SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8": {}, // salloc
		"SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1":          {}, // srun --pty
	} {
		variables := map[string]string{}
		for assignment := range strings.FieldsSeq(environment) {
			name, value, _ := strings.Cut(assignment, "=")
			variables[name] = value
		}
		if got, ok := detect(func(name string) string { return variables[name] }); got != want || ok != (want != Job{}) {
			t.Errorf("%q: got %+v, %v, want %+v", environment, got, ok, want)
		}
	}
}
