package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

// open is set by the file of a build tag.
var open func(device.Config) (device.Backend, error)

// onSmallGPU plans for one multiprocessor, so that small ranges get tall tiles.
type onSmallGPU struct{ launch.Code }

func (c onSmallGPU) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	small := *target
	small.Multiprocessors = 1
	c.Code.Plan(l, &small, plan)
}

// variant returns which one a trial needs, given that device memory is aligned.
func (t *trial) variant() string {
	l := t.before.Launch(t.args.UnsafePointer(), t.items)
	if t.mapped != nil {
		l = t.mapped.launch(t.before, t.mapped.chunks[0])
	}
	l.Views = slices.Clone(l.Views)
	for i := range l.Views {
		l.Views[i].Data = nil
	}
	var plan launch.Plan
	onSmallGPU{t.kernel.Code}.Plan(l, &launch.Target{Lanes: 32, MaxGrid: [3]int{1 << 16, 1 << 16, 1 << 16}}, &plan)
	return plan.Defines
}

// compareOnGPU runs the trials of two variants, one of them checked, since each is a compilation.
func compareOnGPU(seed int, trials []*trial) error {
	if open == nil {
		return errNothing
	}
	var variants []string
	for _, t := range trials {
		variants = append(variants, t.variant())
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(variants)))
	chosen := []string{distinct[seed%len(distinct)]}
	if checked := slices.DeleteFunc(distinct, func(v string) bool { return !strings.Contains(v, "CHECKED") }); len(checked) > 0 {
		chosen = append(chosen, checked[seed%len(checked)])
	}

	kernel := *trials[0].kernel
	kernel.Code = onSmallGPU{kernel.Code}
	for n, t := range trials {
		if !slices.Contains(chosen, variants[n]) && !*every {
			continue
		}
		err := t.compare(func(l *launch.Launch, memory [][]byte) error {
			card, err := launchtest.OpenCard(open)
			if err != nil {
				return err
			}
			l.Kernel = &kernel
			return errors.Join(card.Launch(l, memory), card.Close())
		})
		if err != nil {
			return errors.Join(errors.New("as variant '"+variants[n]+"',"), err)
		}
	}
	return nil
}
