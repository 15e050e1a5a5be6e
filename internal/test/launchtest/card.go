package launchtest

import (
	"errors"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A Card is one open GPU. It belongs to the goroutine that opened it, and a fault
// is the end of it.
type Card struct{ device.Backend }

// OpenCard opens the first GPU of a backend.
func OpenCard(open func(device.Config) (device.Backend, error)) (Card, error) {
	runtime.LockOSThread()
	backend, err := open(device.Config{Devices: 1, LocalRanks: 1, Wake: func() {}})
	return Card{backend}, err
}

func (c Card) do(op device.Op) error {
	if err := c.Submit(&op); err != nil {
		return err
	}
	for start := time.Now(); ; {
		if done, _, err := c.Poll(nil); err != nil || len(done) > 0 {
			return err
		}
		if time.Since(start) > time.Millisecond { // no sleep is shorter, and most operations are
			time.Sleep(time.Millisecond)
		}
	}
}

func (c Card) move(dst, src device.Side, n int) error {
	dst.RowPitch, dst.PlanePitch, src.RowPitch, src.PlanePitch = n, n, n, n
	return c.do(device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: dst, Src: src, Width: n, Rows: 1, Planes: 1}})
}

// Launch is a [Runner].
func (c Card) Launch(onHost *launch.Launch, memory [][]byte) error {
	l := *onHost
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
