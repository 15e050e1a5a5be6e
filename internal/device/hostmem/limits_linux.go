package hostmem

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Limits returns those that this process is under.
var Limits = sync.OnceValue(func() []Limit {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return nil
	}
	bytes := func(units uint64) int { return int(min(units*uint64(info.Unit), math.MaxInt/4)) }
	return limitsOf(os.DirFS("/"), bytes(uint64(info.Totalram)), bytes(uint64(info.Totalswap)))
})

// limitsOf returns the machine's limit, and the tighter ones of the process's
// control groups, which is how containers and Slurm ration memory.
func limitsOf(root fs.FS, ram, swap int) []Limit {
	limits := []Limit{{Bytes: ram + swap}}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		file, limited := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for ; limited; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file))
			if bytes, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && bytes < ram {
				limits = append(limits, Limit{group, bytes + swap})
			}
			limited = group != path.Dir(group)
		}
	}
	return limits
}
