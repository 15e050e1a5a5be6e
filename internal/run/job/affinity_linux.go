package job

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/celerity-go/celerity/internal/base/digest"
)

// affinity returns a hash of the cores that the process may run on.
func affinity() (hash uint64) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(os.Getpid(), &set) == nil {
		for _, word := range set {
			hash = digest.Mix(hash, uint64(word))
		}
	}
	return hash
}
