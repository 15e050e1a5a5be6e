package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// A layout is all that the kinds of parallelism differ in.
type layout struct {
	layers, width, batch, microBatches int
	rows                               int // of a micro-batch

	// The devices form a mesh. Its axes cut the layers, the samples and a layer's outputs.
	stages, data, tensor int
	// The data axis falls into groups, each of which shares out one copy of the weights.
	copies int
	// transient is set if a device keeps only its share of the weights between uses.
	transient bool
}

const (
	stageAxis = iota
	dataAxis
	tensorAxis
)

// on places the axes of a range on those of a layer's stage.
func (l *layout) on(layer int, axes ...int) celerity.TaskOption {
	return celerity.Place(celerity.NewMesh(l.stages, l.data, l.tensor).At(stageAxis, l.stageOf(layer)), axes...)
}

func (l *layout) stageOf(layer int) int { return layer * l.stages / l.layers }

// byElement cuts a range of activations as the layer's tiles are cut.
func (l *layout) byElement(layer int) []celerity.TaskOption {
	return []celerity.TaskOption{l.on(layer, dataAxis, tensorAxis), celerity.Multiple(tileRows, tileColumns)}
}

// byWeight gives each device its share of a layer's weights.
func (l *layout) byWeight(layer int) []celerity.TaskOption {
	mesh := celerity.NewMesh(l.stages, l.copies, l.data/l.copies, l.tensor).At(stageAxis, l.stageOf(layer))
	return []celerity.TaskOption{celerity.Place(mesh, 1, 2, 3), celerity.Multiple(1, 1, tileColumns)}
}

// byGradient gives each device its share of a gradient. Where several copies need
// the same share, each sums a part of it.
func (l *layout) byGradient(layer int) []celerity.TaskOption {
	if l.copies > 1 {
		return []celerity.TaskOption{celerity.Place(celerity.NewMesh(l.copies, l.data/l.copies), 1, 0)}
	}
	return []celerity.TaskOption{l.on(layer, dataAxis, tensorAxis), celerity.Multiple(1, tileColumns)}
}

// weightMapper reads the copy of the weights that serves the samples on axis 0 of a range.
func (l *layout) weightMapper(rows, columns rm.Axis) rm.Mapper {
	m := rm.Axes(rm.Along(0).Scale(1, l.rowsPerCopy()), rows, columns)
	if l.transient {
		return rm.Transient(m)
	}
	return m
}

func (l *layout) rowsPerCopy() int { return share(l.rows, l.copies, tileRows) }
func (l *layout) rowsEach() int    { return share(l.rows, l.data, tileRows) }
func (l *layout) columnsEach() int { return share(l.width, l.tensor, tileColumns) }

// share returns the longest part of n that is cut into parts between tiles.
func share(n, parts, tile int) int { return min(ceilDiv(ceilDiv(n, tile), parts)*tile, n) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// leastMemory returns the most bytes of one micro-batch's activations on any device.
// It holds whole rows of its layers' inputs, and its own columns of the rest.
func (l *layout) leastMemory() int {
	most := 0
	for stage := range l.stages {
		layers := ceilDiv((stage+1)*l.layers, l.stages) - ceilDiv(stage*l.layers, l.stages)
		most = max(most, layers*l.width+(1+min(layers, 2))*l.columnsEach())
	}
	return 4 * l.rowsEach() * most
}

// arrange lays out the job's devices. On a single one, all kinds are the same.
func (o *options) arrange(devices int) (*layout, error) {
	l := &layout{layers: o.layers, width: o.width, batch: o.batch, stages: 1, tensor: 1, copies: 1}
	refuse := func(needs string, args ...any) error {
		return fmt.Errorf("-parallel %s needs %s, and this job has %d", o.parallel, fmt.Sprintf(needs, args...), devices)
	}
	switch o.parallel {
	case "dp":
	case "fsdp":
		l.transient = true
	case "fsdp+dp":
		shards := cmp.Or(o.shards, usualShards(devices))
		if devices > 1 && (devices%shards != 0 || devices < 2*shards) {
			return nil, refuse("devices for two or more equal groups of %d (-shards)", shards)
		}
		l.transient, l.copies = true, max(devices/shards, 1)
	case "tp+pp+dp":
		if devices > 1 {
			l.tensor, l.stages = o.tensor, o.stages
		}
		if devices%(l.tensor*l.stages) != 0 {
			return nil, refuse("a multiple of %d devices (-tensor %d times -stages %d)", l.tensor*l.stages, l.tensor, l.stages)
		}
	default:
		return nil, errors.New("-parallel must be dp, fsdp, fsdp+dp or tp+pp+dp")
	}
	l.data = devices / l.stages / l.tensor
	l.microBatches = o.microBatches
	if l.microBatches == 0 {
		l.microBatches = max(2*l.stages*min(l.stages-1, 1), 1)
	}
	l.rows = l.batch / l.microBatches
	switch {
	case l.layers < l.stages:
		return nil, fmt.Errorf("-layers %d is too few for %d stages", l.layers, l.stages)
	case l.batch%l.microBatches != 0:
		return nil, fmt.Errorf("-batch %d does not fall into %d equal micro-batches", l.batch, l.microBatches)
	}
	return l, nil
}

// usualShards returns the largest group of up to 8 devices of which there can be several, or else 2.
func usualShards(devices int) int {
	for shards := min(8, devices/2); shards > 2; shards-- {
		if devices%shards == 0 {
			return shards
		}
	}
	return 2
}
