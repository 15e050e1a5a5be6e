package cpu

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice: small pages work too
}

// machineCores counts the node's cores, also those that the launcher has bound
// other ranks to.
func machineCores() int { return max(countCores("/sys/devices/system/cpu/online"), runtime.NumCPU()) }

// countCores reads a list such as "0-3,8-11".
func countCores(path string) (cores int) {
	list, _ := os.ReadFile(path)
	for span := range strings.SplitSeq(strings.TrimSpace(string(list)), ",") {
		first, last, _ := strings.Cut(span, "-")
		lo, _ := strconv.Atoi(first)
		hi, _ := strconv.Atoi(last)
		cores += max(hi-lo, 0) + 1
	}
	return cores
}

// A cache is one level of the first core's.
type cache struct{ bytes, cores int }

var caches = sync.OnceValue(func() (levels []cache) {
	folders, _ := filepath.Glob("/sys/devices/system/cpu/cpu0/cache/index*")
	for _, folder := range folders {
		size, _ := os.ReadFile(folder + "/size") // such as "512K"
		kib, _ := strconv.Atoi(strings.TrimSuffix(string(size), "K\n"))
		levels = append(levels, cache{kib << 10, countCores(folder + "/shared_cpu_list")})
	}
	return levels
})

// cacheShare returns the bytes of cache that each of a node's busy threads has to itself.
func cacheShare(busy int) (bytes int) {
	for _, c := range caches() {
		bytes = max(bytes, c.bytes/min(c.cores, busy))
	}
	return cmp.Or(bytes, usualCache)
}
