package gpu

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
)

// seedBytes is about how much of a long pattern's fill is uploaded. The device
// makes the rest by doubling.
const seedBytes = 64 << 10

func (b *backend) expandFill(op *device.Op) (*step, error) {
	d := b.owner(op.Fill.Memory)
	if d == nil {
		return b.expandHostFill(op), nil
	}
	s, err := b.single(op, filling, d, kernels)
	if err == nil {
		s.fill = op.Fill
	}
	return s, err
}

func (b *backend) expandHostFill(op *device.Op) (last *step) {
	f := op.Fill
	most := max(pieceBytes/len(f.Pattern), 1)
	for at := 0; last == nil || at < f.Count; at += most {
		s := b.newStep(op, filling, &b.host[priority(op.Urgent)])
		s.fill = device.Fill{Data: unsafe.Add(f.Data, at*len(f.Pattern)), Pattern: f.Pattern, Count: min(most, f.Count-at)}
		b.chain(s, last)
		b.unblock(s)
		last = s
	}
	return last
}

// repeats reports whether a pattern consists of copies of its first n bytes.
func repeats(pattern []byte, n int) bool {
	return len(pattern)%n == 0 && bytes.Equal(pattern[n:], pattern[:len(pattern)-n])
}

func (b *backend) enqueueFill(s *step) error {
	f := &s.fill
	total := f.Count * len(f.Pattern)
	switch {
	case total == 0:
		return nil
	case repeats(f.Pattern, 1):
		return b.driver.Set8(s.stream.handle, f.Data, f.Pattern[0], total)
	case repeats(f.Pattern, 4) && uintptr(f.Data)%4 == 0:
		return b.driver.Set32(s.stream.handle, f.Data, binary.NativeEndian.Uint32(f.Pattern), total/4)
	}

	seed := device.Fill{Pattern: f.Pattern, Count: min(f.Count, seedBytes/len(f.Pattern)+1)}
	filled := seed.Count * len(f.Pattern)
	var err error
	seed.Data, err = b.borrowPinned(filled)
	if err != nil {
		return err
	}
	s.temporary, s.temporaryPool = seed.Data, &b.pinned
	seed.OnHost()
	if err := b.activate(s.stream.device.card); err != nil { // borrowPinned may have activated the first GPU
		return err
	}

	start := device.Side{Memory: f.Memory, Data: f.Data}
	s.copy = device.Copy{Dst: start, Src: device.Side{Memory: device.Pinned, Data: seed.Data}, Width: filled, Rows: 1, Planes: 1}
	err = b.enqueueCopy(s.stream, &s.copy)
	for ; err == nil && filled < total; filled *= 2 {
		s.copy.Src, s.copy.Dst.Data, s.copy.Width = start, unsafe.Add(f.Data, filled), min(filled, total-filled)
		err = b.enqueueCopy(s.stream, &s.copy)
	}
	return err
}
