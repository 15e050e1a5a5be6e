package celerity_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

// lineBelow returns the place of the line after its call.
func lineBelow() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line+1)
}

// raise and raiseTwice are a library.
func raise(q *celerity.Queue, u buffer.Buffer1[uint64], by buffer.Scalar[uint64]) {
	q.Helper()
	celerity.For1(q, u.Bounds(), raiseBy{by.Read(), u.ReadWrite(rangemapper.OneToOne())})
}

func raiseTwice(q *celerity.Queue, u buffer.Buffer1[uint64], by buffer.Scalar[uint64]) {
	q.Helper()
	raise(q, u, by)
	raise(q, u, by)
}

func TestTheErrorOfAHelpersKernelNamesTheLineThatCalledItThatTime(t *testing.T) {
	for guilty := range 2 {
		var lines [2]string
		err := asGo(func(q *celerity.Queue) error {
			u, one := buffer.Zeros1[uint64](q, 4), buffer.FromValue(q, uint64(1))
			for turn := range 2 * 20 {
				if turn == 30+guilty {
					u.Free()
				}
				if turn%2 == 0 {
					lines[0] = lineBelow()
					raiseTwice(q, u, one)
				} else {
					lines[1] = lineBelow()
					raiseTwice(q, u, one)
				}
			}
			return nil
		})
		wantError(t, err, "kernel raiseBy at "+lines[guilty]+":", "used after Free")
	}
}

func TestAllThatAHelperSubmitsNamesItsCaller(t *testing.T) {
	bad := errors.New("bad")
	for name, library := range map[string]func(*celerity.Queue){
		"a buffer": func(q *celerity.Queue) { q.Helper(); buffer.New1[int](q, -1) },
		"Free":     func(q *celerity.Queue) { q.Helper(); u := filled(q, "u", 1, 1); u.Free(); defer u.Free() },
		"a fence":  func(q *celerity.Queue) { q.Helper(); celerity.Fence(q, buffer.New1[int](q, 1).Named("u")) },
		"a host task": func(q *celerity.Queue) {
			q.Helper()
			celerity.HostOnce(q, call{func(*celerity.Host) error { return bad }})
		},
		"a save": func(q *celerity.Queue) { q.Helper(); npy.Save(q, t.TempDir(), filled(q, "u", 1, 1)) },
		"Fail":   func(q *celerity.Queue) { q.Helper(); q.Fail(bad) },
	} {
		t.Run(name, func(t *testing.T) {
			var line string
			err := asGo(func(q *celerity.Queue) error {
				line = lineBelow()
				library(q)
				return nil
			})
			wantError(t, err, "at "+line)
		})
	}
}

func TestALibraryFailsTheQueueWithItsOwnErrorAndLosesNoSave(t *testing.T) {
	own := errors.New("the sizes differ")
	for _, dry := range []bool{false, true} {
		path, job := filepath.Join(t.TempDir(), "u.npy"), celerity.WithRanks(3)
		if dry {
			job = celerity.WithDryRun(3)
		}
		err := asGo(func(q *celerity.Queue) error {
			q.Fail(nil)
			npy.Save(q, path, filled(q, "u", 8, 8))
			q.Fail(own)
			if !q.Stopping() {
				t.Error("the run goes on")
			}
			return nil
		}, job)
		if !errors.Is(err, own) {
			t.Errorf("the run ends with %v", err)
		}
		if _, err := os.Stat(path); err != nil && !dry {
			t.Error(err)
		}
	}
}
