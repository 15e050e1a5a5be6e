package celerity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/rangemapper"
)

// A Transfer copies the Count elements that begin at From to those that begin at To.
type Transfer struct{ From, To, Count int }

// A Route is the transfers of an [Exchange], with the devices at their ends.
type Route struct {
	route submit.Route
	err   error
}

// NewRoute prepares transfers between two buffers, whose elements lie on the devices as dst and
// src say. No two may write the same element. Every rank must give the same transfers, and plans
// only those of its own devices.
func NewRoute(dst, src rangemapper.Shares, transfers []Transfer) Route {
	if dst.Devices() != src.Devices() {
		return Route{err: fmt.Errorf("its route leads from the shares of %d devices to those of %d", src.Devices(), dst.Devices())}
	}
	pieces := make([]mapping.Transfer, 0, len(transfers))
	for _, t := range transfers {
		if min(t.From, t.To, t.Count) < 0 || t.Count > src.Len()-t.From || t.Count > dst.Len()-t.To {
			return Route{err: fmt.Errorf("the transfer %+v does not fit a source of %d elements and a destination of %d", t, src.Len(), dst.Len())}
		}
		for t.Count > 0 {
			sender, receiver := src.Owner(t.From), dst.Owner(t.To)
			n := min(t.Count, src.Of(sender).Hi(0)-t.From, dst.Of(receiver).Hi(0)-t.To)
			pieces = append(pieces, mapping.Transfer{Sender: sender, Receiver: receiver, From: t.From, To: t.To, Count: n})
			t = Transfer{t.From + n, t.To + n, t.Count - n}
		}
	}
	slices.SortFunc(pieces, func(a, b mapping.Transfer) int { return cmp.Compare(a.To, b.To) })
	for i := 1; i < len(pieces); i++ {
		if pieces[i].To < pieces[i-1].To+pieces[i-1].Count {
			return Route{err: fmt.Errorf("two transfers write element %d", pieces[i].To)}
		}
	}
	reads, writes := mapping.NewRouted(src.Devices(), pieces)
	return Route{route: submit.Route{Reads: reads, Writes: writes, From: src.Len(), To: dst.Len()}}
}

// Exchange copies runs of elements from src to other indices of dst, and so from device to
// device. It is for data whose place depends on its values, such as keys that are being sorted.
//
// The elements that no transfer writes keep their values. The buffers may be the same, unless an
// element is both read and written. A transfer takes no memory beyond its two ends, and small
// ones for the same device share a message. A loop is replayed while its routes are equal.
func Exchange[T any](q *Queue, dst, src buffer.Buffer1[T], route Route) {
	if route == (Route{}) {
		route.err = errors.New("its route has not been made by NewRoute")
	}
	q.stream.Exchange(q.stream.Sites().Caller(1), storage.Of(dst), storage.Of(src), route.route, route.err)
}

// FenceCounts is [Fence] for numbers that depend on the split, such as the sizes of an
// [Exchange]. Another split could not use them, so a recording leaves them out. A simulated
// run thus gets [ErrDryRun], as a dry run does, and should go on with a guess.
func FenceCounts[T any](q *Queue, b buffer.Of[T]) *Future[[]T] {
	fence, elements := submit.FenceCounts[T](q.stream, storage.Of(b), b.Bounds(), q.stream.Sites().Caller(1))
	return &Future[[]T]{fence, &elements}
}

// Threads returns the most threads on which any rank runs CPU kernels. It is for a library
// that cuts its work into a few long items.
func (q *Queue) Threads() int { return q.stream.MostThreads }
