// Package sorting sorts buffers by their keys, and scatters them by a permutation.
//
// The work is done by ordinary kernels, which run on every backend and spread over all devices.
// They are generic, so `celerity gen` compiles them into the package that uses them.
//
// Sorting is stable, so its result depends on no split. Keys have the order of [cmp.Compare]:
// NaNs come first, and −0 equals +0. Each device ends with an even share, whatever the keys.
// It needs memory for its share once more, and sends each element at most once.
//
// With several devices these functions wait for the sizes of their messages. A dry run takes
// the keys to be in random order.
package sorting

//go:generate go tool celerity gen

import (
	"context"
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// Sort puts keys into ascending order.
func Sort[K buffer.Number](q *celerity.Queue, keys buffer.Buffer1[K]) error {
	q.Helper()
	none := buffer.Zeros1[byte](q, 0)
	defer none.Free()
	return sortPile(q, pile[K, byte]{keys, none, false})
}

// ByKey puts keys into ascending order, and moves each element of values with its key.
func ByKey[K buffer.Number, V any](q *celerity.Queue, keys buffer.Buffer1[K], values buffer.Buffer1[V]) error {
	q.Helper()
	switch {
	case keys.Bounds() != values.Bounds():
		return fmt.Errorf("sorting.ByKey has %d keys and %d values", keys.Bounds().Len(0), values.Bounds().Len(0))
	case buffer.Any(keys) == buffer.Any(values):
		return errors.New("sorting.ByKey has one buffer as both keys and values; use Sort")
	}
	return sortPile(q, pile[K, V]{keys, values, true})
}

// A pile is keys with their values. Without any, it has an empty buffer in their place, so that
// both cases have the same kernels.
type pile[K buffer.Number, V any] struct {
	keys   buffer.Buffer1[K]
	values buffer.Buffer1[V]
	paired bool
}

func (p pile[K, V]) exchange(q *celerity.Queue, from pile[K, V], route celerity.Route) {
	q.Helper()
	celerity.Exchange(q, p.keys, from.keys, route)
	if p.paired {
		celerity.Exchange(q, p.values, from.values, route)
	}
}

// A job is what the steps of one sort share.
type job struct {
	radix.Team
	shares  rangemapper.Shares
	share   rangemapper.Mapper // gives each device its share of a pile
	extents buffer.Buffer1[radix.Extent]
}

// sortPile has each device sort its share. Those are then cut where the shares of the result
// begin, the pieces go to their devices, and each device sorts what it has got.
func sortPile[K buffer.Number, V any](q *celerity.Queue, p pile[K, V]) error {
	q.Helper()
	n := p.keys.Bounds().Len(0)
	j := job{Team: radix.NewTeam(q), shares: rangemapper.EvenShares(n, q.AllDevices())}
	if err := radix.CheckLength(radix.Longest(j.shares), "keys"); err != nil {
		return fmt.Errorf("sorting: %w", err)
	}
	j.share, j.extents = rangemapper.PerDevice(j.Each, j.shares), j.Extents(j.shares)
	defer j.extents.Free()
	spare := pile[K, V]{buffer.New1[K](q, n).Named("spare keys"), buffer.New1[V](q, p.values.Bounds().Len(0)).Named("spare values"), p.paired}
	defer spare.keys.Free()
	defer spare.values.Free()

	sortShares(j, p, spare)
	if q.AllDevices() > 1 {
		route, err := findRoute(j, p.keys)
		if err != nil {
			return err
		}
		spare.exchange(q, p, route)
		sortShares(j, spare, p)
		p.exchange(q, spare, radix.Identity(j.shares))
	}
	return context.Cause(q.Context())
}
