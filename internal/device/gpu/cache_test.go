//go:build linux

package gpu

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type slowCompiler struct{ runs atomic.Int32 }

func (c *slowCompiler) fetch(t *testing.T, folder string) {
	image, err := cached(folder, digest{1}, func() ([]byte, error) {
		c.runs.Add(1)
		time.Sleep(20 * time.Millisecond)
		return []byte("machine code"), nil
	})
	if string(image) != "machine code" || err != nil {
		t.Errorf("got %q, %v", image, err)
	}
}

func TestRanksThatStartTogetherCompileOnce(t *testing.T) {
	folder := t.TempDir()
	var compiler slowCompiler
	var ranks sync.WaitGroup
	for range 32 {
		ranks.Go(func() { compiler.fetch(t, folder) })
	}
	ranks.Wait()
	if files, _ := os.ReadDir(folder); compiler.runs.Load() != 1 || len(files) != 1 {
		t.Errorf("%d compilations left %v", compiler.runs.Load(), files)
	}
}

func TestADamagedModuleIsCompiledAgain(t *testing.T) {
	folder := t.TempDir()
	var compiler slowCompiler
	compiler.fetch(t, folder)
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	good, _ := os.ReadFile(files[0])
	for i, damaged := range [][]byte{nil, good[:len(good)-1], append([]byte{'M'}, good[1:]...)} {
		if err := os.WriteFile(files[0], damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		compiler.fetch(t, folder)
		compiler.fetch(t, folder)
		if runs := int(compiler.runs.Load()); runs != i+2 {
			t.Fatalf("%d compilations after %d damages", runs, i+1)
		}
	}
}

func TestACacheThatCannotBeWrittenIsNoError(t *testing.T) {
	var compiler slowCompiler
	compiler.fetch(t, "")
	compiler.fetch(t, filepath.Join(t.TempDir(), "missing"))
}

func TestAFailedCompilationLeavesNothing(t *testing.T) {
	folder, failure := t.TempDir(), errors.New("syntax error")
	_, err := cached(folder, digest{}, func() ([]byte, error) { return nil, failure })
	if files, _ := os.ReadDir(folder); err != failure || len(files) > 0 {
		t.Errorf("got %v, and the files %v", err, files)
	}
}
