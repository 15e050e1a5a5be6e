package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
)

// A directory holds numbered checkpoints. Only rank 0 lists or changes it.
type directory string

const namePattern = "checkpoint-%06d"

func (d directory) path(number int) string {
	return filepath.Join(string(d), fmt.Sprintf(namePattern, number))
}

// numbers returns those of the checkpoints, newest first.
func (d directory) numbers() ([]int, error) {
	entries, err := os.ReadDir(string(d))
	var numbers []int
	for _, e := range entries {
		var n uint32
		if _, err := fmt.Sscanf(e.Name(), "checkpoint-%d", &n); err == nil && e.Name() == fmt.Sprintf(namePattern, n) {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers, err
}

// newDraft makes an empty draft, after removing those that killed runs left.
func (d directory) newDraft() (string, error) {
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if e.IsDir() && atomicfile.IsDraft(e.Name()) { // a file is a draft of package npy
			atomicfile.Discard(filepath.Join(string(d), e.Name()))
		}
	}
	draft := atomicfile.NewDraft(string(d))
	return draft, os.Mkdir(draft, 0o777)
}

// commit adds the manifest to a draft, and makes that the newest checkpoint.
func (d directory) commit(draft string, m manifest) (number int, err error) {
	text, err := m.encode()
	if err != nil {
		return 0, err
	}
	f, err := atomicfile.Create(filepath.Join(draft, manifestName), int64(len(text)), text)
	if err != nil {
		return 0, err
	}
	if err := atomicfile.Finish(f); err != nil {
		return 0, err
	}
	if err := atomicfile.FlushDir(draft); err != nil {
		return 0, err
	}
	numbers, err := d.numbers()
	if err != nil {
		return 0, err
	}
	number = slices.Max(append(numbers, 0)) + 1
	return number, atomicfile.Commit(draft, d.path(number))
}
