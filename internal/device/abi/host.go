package abi

import (
	"errors"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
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

func (c *code) LeastItems() int { return c.Breadth }

func (c *code) Vectorised() bool { return c.host != nil }

// plainField returns the address in a kernel's struct of a Param's From.
func plainField(s *launch.Struct, args unsafe.Pointer, offset int) unsafe.Pointer {
	const nominalSize = 8
	for i := 0; i < len(s.Fields) && int(s.Fields[i].Offset) < offset; i++ {
		offset += int(unsafe.Sizeof(access.Accessor{})) - nominalSize
	}
	return unsafe.Add(args, offset)
}

// A hostView is the type view of the C prelude.
type hostView struct {
	data uintptr
	axes [3]struct{ extent, origin, stride, gapAt, gap, lo, hi int }
}

// recordAt returns where the block has its FaultRecord.
func (c *code) recordAt() int {
	size := len(c.Fields) * int(unsafe.Sizeof(hostView{}))
	if n := len(c.Params); n > 0 {
		size += c.Params[n-1].To + c.Params[n-1].Size
	}
	return (size + 8) &^ 7
}

// quickTestsSufficeFlag is QUICK_TESTS_SUFFICE of the prelude.
const quickTestsSufficeFlag = 2

// Pack lays out a hostView for each field, the Params, a byte with the flags of the
// prelude's checks.h, a FaultRecord and the checks. If some of those are only for the
// rim of the range, appendInner adds more.
func (c *code) Pack(l *launch.Launch, block []byte) []byte {
	record := c.recordAt()
	size := record + int(unsafe.Sizeof(launch.FaultRecord{}))
	block = slices.Grow(block[:0], size+8*len(l.Views))[:size]
	views := unsafe.Slice((*hostView)(unsafe.Pointer(&block[0])), len(l.Views))
	for i := range views {
		views[i].data = uintptr(l.Views[i].Data)
		for d := range l.Kernel.Fields[i].Dims {
			to, from := &views[i].axes[d], &l.Views[i].Axes[d]
			to.extent, to.origin, to.stride, to.gapAt, to.gap = from.Extent, from.Origin, from.Stride, from.GapAt, from.Gap
			to.lo, to.hi = from.Lo, from.Hi
		}
	}
	params := block[len(views)*int(unsafe.Sizeof(hostView{})):]
	for _, p := range c.Params {
		copy(params[p.To:], unsafe.Slice((*byte)(plainField(&l.Kernel.Struct, l.Args, p.From)), p.Size))
	}
	if l.Checks == nil { // the usual case, in which the checks are a word of 0 for each field
		block = block[:size+8*len(views)]
		clear(block[record:])
		block[record-1] = byte(number(l.Shared) | quickTestsSufficeFlag)
		return block
	}
	block[record-1] = byte(number(l.Shared) | quickTestsSufficeFlag*number(quickTestsSuffice(l)))
	clear(block[record:])
	return c.appendInner(appendChecks(block, l), l)
}

func (c *code) RunHost(block []byte, items launch.Items) error {
	if block[c.recordAt()-1]&hasInner != 0 {
		return c.runRimApart(block, items)
	}
	return c.run(block, &items)
}

func (c *code) run(block []byte, items *launch.Items) error {
	switch fault := c.host(c.entry, int(c.level), unsafe.SliceData(block), *(*[9]int)(unsafe.Pointer(items))); {
	case fault < 0:
		return c.stray((*launch.FaultRecord)(unsafe.Pointer(&block[c.recordAt()])))
	case fault > 0:
		return errors.New(c.Faults[fault-1])
	}
	return nil
}
