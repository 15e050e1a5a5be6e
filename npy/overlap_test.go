package npy_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

// slowDisk holds up the lane of the saves, as a flush does, until it is released.
type slowDisk struct{ release chan struct{} }

func (d *slowDisk) Run(*celerity.Host) error {
	select {
	case <-d.release:
		return nil
	case <-time.After(time.Minute):
		return errors.New("the time loop waits for the disk")
	}
}

func TestTheTimeLoopOverwritesTheBufferWhileTheDiskIsBusy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.npy")
	err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
		loopEnded := make(chan struct{})
		defer close(loopEnded)
		b, wrong := buffer.Zeros2[uint32](q, 12, 12), buffer.NewScalar[int](q)
		for step := 0; step < 200 && !q.Stopping(); step++ {
			if step == 10 {
				npy.Save(q, path, b)
				celerity.HostEach(q, slowDisk{loopEnded}, celerity.Lane("celerity files"))
			}
			celerity.For2(q, b.Bounds(), ramp{b.Write(rangemapper.OneToOne()), step}, celerity.Split2D())
			celerity.For2(q, b.Bounds(), checkRamp{b.Read(rangemapper.OneToOne()), wrong.Reduce()})
			if _, err := celerity.FenceValue(q, wrong).Wait(); err != nil {
				return err
			}
		}
		return nil
	}, celerity.WithRanks(4), celerity.WithBackend("go"))
	if err != nil {
		t.Fatal(err)
	}
}
