// Package abi joins generated code to the runtime.
//
// Users commit generated code, so its contract with the runtime is data, not Go
// types: a package registers its embedded files, among them a [Unit] as JSON,
// and one C entry point. [Lookup] finds a kernel's [Descriptor] there, makes
// sure that the Go it was made from is still the Go that was compiled, and
// wraps it as a launch.Code.
package abi

import (
	"encoding/json"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// Version is the version of everything that generated code and this package
// agree on: the types below, the argument block, and the entry points. Code of
// another version never runs. It still compiles, and so gets to say what to do,
// as long as kernel.Register and kernel.RegisterHost accept its calls.
const Version = 2

// The files that `celerity gen` writes into a package all start with FilePrefix.
const (
	FilePrefix = "celerity_gen"
	UnitFile   = FilePrefix + ".json"
	DeviceFile = FilePrefix + ".cu"
)

// A Unit describes the kernels that were generated into one package. A kernel's
// position is its number at the C entry point.
type Unit struct {
	Main    bool `json:",omitempty"` // the package is a command
	Kernels []Descriptor
}

// A Descriptor describes one kernel.
type Descriptor struct {
	// Type is the Go type, with import paths: "example.com/p.step[float32]".
	Type     string
	Dims     int
	FastMath bool    `json:",omitempty"`
	Groups   bool    `json:",omitempty"` // each item is a work group
	Fields   []Field `json:",omitempty"`
	// Params are the plain values that follow the views in the host's block.
	Params []Param `json:",omitempty"`
	// Breadth, unless 0, is how many items a call of the host's code needs to run at full speed.
	Breadth int `json:",omitempty"`
	// Faults are the messages of the kernel's faults. The host's entry point
	// returns a position here plus one, −1 for a stray access, or 0.
	Faults   []string `json:",omitempty"`
	Accesses Accesses `json:",omitzero"`
	Work     *Work    `json:",omitempty"`
	Sources  []Source
	// Device belongs to the device emitter and to Plan.
	Device json.RawMessage `json:",omitempty"`
}

// A Field describes an accessor.
type Field struct {
	Path    string
	SetsAll bool `json:",omitempty"`
	// Forms are the distinct index expressions with which the kernel uses the accessor,
	// such as (i-1, j): an affine form, or Index, for each axis of the buffer. A mapper can be derived from them.
	Forms [][]Index `json:",omitempty"`
}

// An Index is Const + Σ Factors[axis] · the item's index on that axis. Unless
// Divisor is 0, that is divided by it, and Offset is added; a negative quotient
// may be rounded either way. The result is then clamped or wrapped. If the index
// is Unknown, only those two flags hold.
type Index struct {
	Unknown bool   `json:",omitempty"`
	Factors [3]int `json:",omitzero"`
	Const   int    `json:",omitempty"`
	Divisor int    `json:",omitempty"`
	Offset  int    `json:",omitempty"`
	Clamped bool   `json:",omitempty"`
	Wrapped bool   `json:",omitempty"`
}

// Describe returns the descriptor of code from Lookup, and nil for any other.
func Describe(c launch.Code) *Descriptor {
	if c, ok := c.(*code); ok {
		return c.Descriptor
	}
	return nil
}

// A Param is a run of bytes that goes from the kernel's struct into the block.
type Param struct {
	// From counts each accessor as 8 bytes, so that it holds in every release.
	// To counts from the end of the views.
	From, To, Size int
}
