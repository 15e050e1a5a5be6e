package cpu

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice: small pages work too
}

// machineCores counts the node's cores, also those that the launcher has bound
// other ranks to.
func machineCores() int {
	online, _ := os.ReadFile("/sys/devices/system/cpu/online") // such as "0-3,8-11"
	cores := 0
	for span := range strings.SplitSeq(strings.TrimSpace(string(online)), ",") {
		first, last, _ := strings.Cut(span, "-")
		lo, _ := strconv.Atoi(first)
		hi, _ := strconv.Atoi(last)
		cores += max(hi-lo, 0) + 1
	}
	return max(cores, runtime.NumCPU())
}
