package abi

import (
	"encoding/json"
	"errors"
	"hash/fnv"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// SectionMark starts each kernel's part of the DeviceFile. A prelude comes first.
const SectionMark = "\n//// kernel "

// A kernel's other entry points are named by adding these to Device.Entry.
const (
	ClearSuffix  = "_clear"  // before the items: empties the cells of fastmath float array sums
	SettleSuffix = "_settle" // after them: adds the cells to the states
	FinishSuffix = "_finish" // after them: combines the blocks' partial results
)

// NarrowLimit bounds the indices, lengths and SmallParams of a launch that
// computes with 32 bits. The sum of any two of them still fits.
const NarrowLimit = 1<<30 - 1

// A Device describes a kernel's device code.
type Device struct {
	Entry string
	// Rows and Columns are the items of one thread in a tiled launch, along the
	// kernel's last two axes.
	Rows, Columns int
	// Group is the threads of a block that runs a work group, or 0 without groups.
	Group int `json:",omitempty"`
	// Sweeps is set if a grid of any size runs all items.
	Sweeps bool `json:",omitempty"`
	// Partial is the scratch memory that each block needs, in bytes.
	Partial int           `json:",omitempty"`
	Fields  []DeviceField `json:",omitempty"`
	Params  []Param       `json:",omitempty"`
	// SmallParams are the offsets in the kernel's struct of ints under NarrowLimit.
	SmallParams []int `json:",omitempty"`
	// Checked describes the code that tests accesses as it runs. Only that has
	// CheckWords, the room for a launch's checks in its parameter.
	Checked    *Device `json:",omitempty"`
	CheckWords int     `json:",omitempty"`
}

// A DeviceField says what device code assumes of an accessor.
type DeviceField struct {
	Dims, Size int
	// Slots is how many words of scratch memory an element of a fastmath float sum needs.
	Slots int `json:",omitempty"`
	// Bins is how many elements of an integer sum a block has room for in shared memory.
	Bins int `json:",omitempty"`
	// Aligned asks of an aligned launch that rows start at multiples of 16 bytes.
	Aligned bool `json:",omitempty"`
	// Staged asks of a tiled launch that the view holds the whole buffer.
	Staged  bool    `json:",omitempty"`
	Reaches []Reach `json:",omitempty"`
}

// A Reach asks of a tiled launch that the items' indices on ItemAxis are inside
// the buffer on Axis, and that the buffer is at least Distance long there.
type Reach struct{ Axis, ItemAxis, Distance int }

// A variant is a set of the macros that the prelude explains.
type variant uint8

const (
	tiled variant = 1 << iota
	aligned
	gaps
	aliased
	wide
	checked
	quick

	promises = tiled | aligned       // what a launch must offer
	general  = gaps | aliased | wide // what it may need
)

// variants are few, since each is a compilation. The first that fits is taken.
var variants = []variant{tiled | aligned, tiled | aligned | gaps | wide, tiled, 0, gaps | aliased, general}

var checkedVariants = []variant{checked | quick, checked, checked | gaps | aliased, checked | general}

func (v variant) String() string {
	var defines []string
	for bit, name := range []string{"TILED", "ALIGNED", "GAPS", "ALIASED", "WIDE", "CHECKED", "QUICK"} {
		if v>>bit&1 != 0 {
			defines = append(defines, name+"=1")
		}
	}
	return strings.Join(defines, " ")
}

// deviceCode is a decoded Device.
type deviceCode struct {
	Device
	source   string
	variants []variant
	defines  []string // of each variant
	// tag is the upper half of the word that a fault leaves. The lower is its site.
	tag                   uint64
	clear, settle, finish string
	checked               *deviceCode // for launches with checks; nil if the kernel has no index
}

// lazyDevice returns a function that decodes a kernel's device code once.
func lazyDevice(d *Descriptor, files fs.FS, entry int) func() *deviceCode {
	return sync.OnceValue(func() *deviceCode {
		dev := new(deviceCode)
		text, _ := fs.ReadFile(files, DeviceFile)
		sections := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), SectionMark)
		if err := json.Unmarshal(d.Device, &dev.Device); err == nil && entry+1 < len(sections) && len(dev.Fields) == len(d.Fields) {
			dev.source = sections[0] + SectionMark + sections[entry+1]
		} else {
			dev.Device = Device{Rows: 1, Columns: 1}
			dev.source = "#error the generated device code is damaged: run `go generate`\n"
		}
		dev.clear, dev.settle, dev.finish = dev.Entry+ClearSuffix, dev.Entry+SettleSuffix, dev.Entry+FinishSuffix
		name := fnv.New32a()
		name.Write([]byte(d.Type))
		dev.tag = uint64(name.Sum32()|1) << 32
		if dev.Checked != nil {
			twin := *dev
			twin.Device, dev.checked = *dev.Checked, &twin
			for _, v := range checkedVariants {
				twin.addVariant(v)
			}
		}
		dev.listVariants()
		return dev
	})
}

func (d *deviceCode) listVariants() {
	useful := general
	switch {
	case d.Rows*d.Columns > 1:
		useful |= promises
	case slices.ContainsFunc(d.Fields, func(f DeviceField) bool { return f.Staged }):
		useful |= tiled
	}
	for _, v := range variants {
		if v&^useful == 0 {
			d.addVariant(v)
		}
	}
}

func (d *deviceCode) addVariant(v variant) {
	d.variants, d.defines = append(d.variants, v), append(d.defines, v.String())
}

func (c *code) DeviceSource() string { return c.device().source }

func (c *code) Variants() []string {
	d := c.device()
	if d.checked == nil {
		return slices.Clone(d.defines)
	}
	return slices.Concat(d.defines, d.checked.defines)
}

func (c *code) Fault(record *launch.FaultRecord) error {
	switch site := int(uint32(record[0])); {
	case record[0]&^(1<<32-1) != c.device().tag:
		return nil
	case record[0]&strayBit != 0:
		return c.stray(record)
	case site < len(c.Faults):
		return errors.New(c.Faults[site])
	}
	return nil
}
