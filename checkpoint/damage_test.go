package checkpoint_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

// damages returns a file cut at, and altered in, every few bytes or every one.
// Nil stands for the file removed.
func damages(whole []byte) [][]byte {
	every := testenv.Size(29, 7, 1)
	versions := [][]byte{nil, append(slices.Clone(whole), '\n')}
	for i := len(whole) - 1; i >= 0; i -= every {
		altered := slices.Clone(whole)
		altered[i] ^= 1 << (i % 8)
		versions = append(versions, whole[:i], altered)
	}
	// A header that still means the same.
	if respaced := bytes.Replace(whole, []byte(", }"), []byte(" ,}"), 1); !bytes.Equal(respaced, whole) {
		versions = append(versions, respaced)
	}
	return versions
}

func TestAnyCutOrAlteredByteIsNamedAndTheOlderCheckpointTaken(t *testing.T) {
	dir := saved(t, 1, 2)
	for _, name := range names(t, filepath.Join(dir, "checkpoint-000002")) {
		path := filepath.Join(dir, "checkpoint-000002", name)
		whole, err := os.ReadFile(path)
		must(t, err)
		for _, version := range damages(whole) {
			if version == nil {
				must(t, os.Remove(path))
			} else {
				must(t, os.WriteFile(path, version, 0o666))
			}
			got := resumeOn(t, dir, twoRanks)
			mustContain(t, got.Damage, path+" is damaged: ")
			mustEqual(t, got.Snapshot, snapshotAt(1))
			if t.Failed() {
				t.Fatalf("%s was %q", name, version)
			}
		}
		must(t, os.WriteFile(path, whole, 0o666))
	}
}

func TestAWholeFileFromAnotherCheckpointIsDamage(t *testing.T) {
	dir := saved(t, 1, 2)
	older, newer := filepath.Join(dir, "checkpoint-000001", "field.npy"), filepath.Join(dir, "checkpoint-000002", "field.npy")
	must(t, os.Rename(older, newer))
	got := resumeOn(t, dir)
	mustContain(t, got.Refusal, "no checkpoint in "+dir+" is whole", newer+" is damaged: it is altered", older+" is damaged")
	mustEqual(t, got.Snapshot.State, state{})
}

func TestALaterFormatIsAnErrorAndIsNotPruned(t *testing.T) {
	dir := saved(t, 1, 2)
	text := []byte("celerity checkpoint 2\nanything\n")
	text = fmt.Appendf(text, "crc32 %08x\n", crc32.ChecksumIEEE(text))
	must(t, os.WriteFile(filepath.Join(dir, "checkpoint-000002", "manifest"), text, 0o666))
	mustContain(t, resumeOn(t, dir, twoRanks).Refusal, "a later release", "version 2")
	must(t, run(t, 1, func(q *celerity.Queue) { submitSave(q, dir, 3, checkpoint.Replace()) }))
	mustEqual(t, names(t, dir), []string{"checkpoint-000002", "checkpoint-000003"})
}
