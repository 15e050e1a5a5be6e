//go:build cuda || hip

package trial

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/compiler/subsettest"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/gpu"
	"github.com/celerity-go/celerity/internal/launch"
)

// A card is one open GPU. It belongs to the goroutine that opened it.
type card struct{ device.Backend }

func openCard() (card, error) {
	runtime.LockOSThread()
	backend, err := open(device.Config{Devices: 1, LocalRanks: 1, Wake: func() {}})
	return card{backend}, err
}

// cardFor returns a card that is open until the test ends.
func cardFor(t *testing.T) card {
	c, err := openCard()
	if errors.Is(err, gpu.ErrAbsent) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c card) do(op device.Op) error {
	if err := c.Submit(&op); err != nil {
		return err
	}
	for {
		if done, _, err := c.Poll(nil); err != nil || len(done) > 0 {
			return err
		}
		time.Sleep(20 * time.Microsecond)
	}
}

func (c card) move(dst, src device.Side, n int) error {
	dst.RowPitch, dst.PlanePitch, src.RowPitch, src.PlanePitch = n, n, n, n
	return c.do(device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: dst, Src: src, Width: n, Rows: 1, Planes: 1}})
}

// launch runs a launch whose views start at the given blocks of host memory.
func (c card) launch(l launch.Launch, memory [][]byte) error {
	sides, sizes := map[unsafe.Pointer]device.Side{}, map[unsafe.Pointer]int{}
	l.Views = slices.Clone(l.Views)
	for i, block := range memory {
		host := l.Views[i].Data
		if sizes[host] == 0 {
			p, err := c.Alloc(device.Of(0), len(block))
			if err != nil {
				return err
			}
			sides[host], sizes[host] = device.Side{Memory: device.Of(0), Data: p}, len(block)
			if err := c.move(sides[host], device.Side{Data: host}, len(block)); err != nil {
				return err
			}
		}
		l.Views[i].Data = sides[host].Data
	}
	err := c.do(device.Op{Kind: device.KindLaunch, Launch: l})
	for host, side := range sides {
		if err == nil {
			err = errors.Join(c.move(device.Side{Data: host}, side, sizes[host]), c.Free(side.Memory, side.Data, sizes[host]))
		}
	}
	return err
}

func TestTheWholeSubsetGivesGosBits(t *testing.T) {
	cardFor(t) // keeps the driver's context alive
	subsettest.Compare(t, func(l *launch.Launch, memory [][]byte) error {
		c, err := openCard() // anew, since a fault is the end of a backend
		if err != nil {
			return err
		}
		return errors.Join(c.launch(*l, memory), c.Close())
	})
}
