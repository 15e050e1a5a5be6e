package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A link is a private loopback with a limited rate, which both directions share.
type link string

const (
	fast link = "10gbit"
	slow link = "slow" // its rate is found when the line is run
)

// An unavailable error says that this machine cannot run a line.
type unavailable struct{ error }

// overTCP keeps Open MPI off shared memory.
var overTCP = []string{"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo"}

// onLink returns the start of a command line that runs the rest in a network
// namespace of its own. The bucket holds two packets: a larger one would fill
// while the ranks compute, and let a halo through for free.
func onLink(rate string) []string {
	const script = `ip link set lo up mtu 1500; tc qdisc add dev lo root tbf rate "$0" burst 3200 limit 8mb; exec "$@"`
	return []string{"unshare", "--net", "sh", "-ec", script, rate}
}

func checkLinks(ctx context.Context) error {
	const needs = "a shaped link needs Linux, root, iproute2 and Open MPI"
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return unavailable{errors.New(needs + "; this is not root on Linux")}
	}
	for _, tool := range []string{"unshare", "ip", "tc"} {
		if _, err := exec.LookPath(tool); err != nil {
			return unavailable{fmt.Errorf("%s; %s is missing", needs, tool)}
		}
	}
	if v := version(ctx, "mpirun"); !strings.Contains(v, "Open MPI") {
		return unavailable{fmt.Errorf("%s; mpirun is %s", needs, v)}
	}
	trial := append(onLink(string(fast)), "true")
	if _, err := output(exec.CommandContext(ctx, trial[0], trial[1:]...)); err != nil {
		return unavailable{fmt.Errorf("%s; the system refuses one: %w", needs, err)}
	}
	return nil
}

// findRate returns the bits a second at which a step's halos take 95% as long as
// a step of the line's first side does.
func (w *workshop) findRate(ctx context.Context, l line) (float64, error) {
	if err := checkLinks(ctx); err != nil {
		return 0, err
	}
	var steps []float64
	for range 3 {
		s, err := w.run(ctx, l.ranks, l.sides[0])
		if err != nil {
			return 0, err
		}
		steps = append(steps, s.step())
	}
	return l.haloBits / (0.95 * median(steps)), nil
}

// sharingCores lets Open MPI 4 and 5 start more ranks than there are cores, and bind none.
var sharingCores = []string{
	"OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_hwloc_base_binding_policy=none",
	"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "PRTE_MCA_hwloc_default_binding_policy=none",
}

// onCores returns the start of a command line that keeps the rest on n processors.
func onCores(n int) ([]string, error) {
	cores, err := firstCores(n)
	return []string{"taskset", "-c", strings.Join(cores, ",")}, err
}

// firstCores returns the first n processors that this process may use.
func firstCores(n int) ([]string, error) {
	status, _ := os.ReadFile("/proc/self/status")
	allowed := regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`).FindSubmatch(status)
	if _, err := exec.LookPath("taskset"); err != nil || allowed == nil {
		return nil, unavailable{errors.New("keeping ranks on some cores needs Linux and taskset")}
	}
	cores := firstOf(string(allowed[1]), n)
	if len(cores) < n {
		return nil, unavailable{fmt.Errorf("it needs %d cores, and has %d", n, len(cores))}
	}
	return cores, nil
}

// firstOf returns the first n members, at most, of a list such as "0,4-7".
func firstOf(list string, n int) (members []string) {
	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(span, "-")
		lo, _ := strconv.Atoi(from)
		hi, _ := strconv.Atoi(to)
		for i := lo; i <= max(lo, hi) && len(members) < n; i++ {
			members = append(members, strconv.Itoa(i))
		}
	}
	return members
}
