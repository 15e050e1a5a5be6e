package abi

import (
	"errors"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/celerity-go/celerity/internal/access"
	"github.com/celerity-go/celerity/internal/launch"
)

// A Level is a set of vector instructions that generated C is compiled for.
type Level int

const (
	Baseline Level = iota // 16-byte vectors, on any CPU
	AVX2                  // with FMA
	AVX512                // F, DQ, BW and VL, with BMI2
)

// BestLevel returns the highest level that this CPU has. GODEBUG lowers it:
// cpu.avx512f=off, or cpu.avx2=off.
func BestLevel() Level {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return Baseline
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasBMI2:
		return AVX512
	}
	return AVX2
}

// AtLevel returns a copy of code from Lookup that runs at no more than a level.
func AtLevel(c launch.Code, level Level) launch.Code {
	lowered := *c.(*code)
	lowered.level = min(level, BestLevel())
	return &lowered
}

// code is the launch.Code of a Descriptor.
type code struct {
	*Descriptor
	files fs.FS // of the package that it was generated into
	entry int   // its position in the Unit
	host  HostFunc
	level Level

	tables []launch.Table
	device func() *deviceCode
}

func (c *code) SetsAll(field int) bool { return c.Fields[field].SetsAll }

func (c *code) Grouped() bool { return c.Groups }

func (c *code) Vectorised() bool { return c.host != nil }

// plainField returns the address in the kernel's struct of a Param's From.
func plainField(l *launch.Launch, offset int) unsafe.Pointer {
	const nominalSize = 8
	for i := 0; i < len(l.Kernel.Fields) && int(l.Kernel.Fields[i].Offset) < offset; i++ {
		offset += int(unsafe.Sizeof(access.Accessor{})) - nominalSize
	}
	return unsafe.Add(l.Args, offset)
}

// Pack lays out each access.View as it is, then the Params, and last a byte for Launch.Shared.
func (c *code) Pack(l *launch.Launch, block []byte) []byte {
	views := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(l.Views))), len(l.Views)*int(unsafe.Sizeof(access.View{})))
	size := len(views)
	if n := len(c.Params); n > 0 {
		size += c.Params[n-1].To + c.Params[n-1].Size
	}
	block = slices.Grow(block[:0], size)[:size]
	params := block[copy(block, views):]
	for _, p := range c.Params {
		copy(params[p.To:], unsafe.Slice((*byte)(plainField(l, p.From)), p.Size))
	}
	if l.Shared {
		return append(block, 1)
	}
	return append(block, 0)
}

func (c *code) RunHost(block []byte, items launch.Items) error {
	if fault := c.host(c.entry, int(c.level), unsafe.SliceData(block), *(*[9]int)(unsafe.Pointer(&items))); fault != 0 {
		return errors.New(c.Faults[fault-1])
	}
	return nil
}
