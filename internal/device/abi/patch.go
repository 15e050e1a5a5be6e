package abi

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// faultAt is where a dispatch's parameter has the address of its FaultRecord.
const faultAt = 8

func (c *code) Patch(l *launch.Launch, target *launch.Target, plan *launch.Plan) bool {
	d := c.deviceFor(l)
	if d.hasLargeValue(l) || !slices.Equal(plan.Checks, l.Checks) {
		return false
	}
	for i := range plan.Dispatches {
		dispatch := &plan.Dispatches[i]
		if dispatch.ValuesAt == 0 {
			continue
		}
		binary.LittleEndian.PutUint64(dispatch.Params[faultAt:], uint64(uintptr(target.Fault)))
		for _, run := range d.Params {
			copy(dispatch.Params[dispatch.ValuesAt+run.To:], run.bytes(l))
		}
	}
	return true
}

// hasLargeValue reports whether a plain value of a launch needs 64-bit indices.
func (d *deviceCode) hasLargeValue(l *launch.Launch) bool {
	for _, offset := range d.SmallParams {
		if n := *(*int)(plainField(&l.Kernel.Struct, l.Args, offset)); n > NarrowLimit || n < -NarrowLimit {
			return true
		}
	}
	return false
}

// bytes returns a run of plain values, where the kernel's struct has them.
func (p Param) bytes(l *launch.Launch) []byte {
	return unsafe.Slice((*byte)(plainField(&l.Kernel.Struct, l.Args, p.From)), p.Size)
}
