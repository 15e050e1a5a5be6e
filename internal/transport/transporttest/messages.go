package transporttest

import (
	"bytes"
	"math/rand/v2"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport"
)

// rendezvous is a size at which MPI libraries wait for the receiver.
const rendezvous = 300_000

func pointer(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func exchange(r *rank) {
	if r.Node < 0 || r.Node > r.Rank || r.Tags < 32_000 {
		r.errorf("Info is %+v", r.Info)
	}
	for round, unit := range []int{0, 1, 5, rendezvous, 1} {
		mine := contents(r.Rank, 0, round, unit*r.Rank)
		all, err := r.net.Exchange(mine)
		if !r.ok(err) {
			return
		}
		clear(mine)
		if len(all) != r.Ranks {
			r.errorf("Exchange returned %d values", len(all))
		}
		for from, got := range all {
			if !bytes.Equal(got, contents(from, 0, round, unit*from)) {
				r.errorf("round %d: the value of rank %d is wrong", round, from)
			}
		}
	}
}

func anyOrder(r *rank) {
	sizes := []int{0, 1, 8, 100, 4096, 8, 0, 70_001}
	var posts, checks []func()
	for _, peer := range r.peers() {
		for n := range 100 {
			tag, size := n, sizes[n%len(sizes)]
			if n%2 == 1 {
				tag = r.Tags - 1 - n/2
			}
			posts = append(posts,
				func() { r.send(peer, tag, size) },
				func() { checks = append(checks, r.receive(peer, tag, size)) })
		}
	}
	for _, n := range rand.New(rand.NewPCG(uint64(r.Rank), 0)).Perm(len(posts)) {
		posts[n]()
	}
	r.finish(checks...)
}

func earlyArrival(r *rank) {
	var checks []func()
	for _, peer := range r.peers() {
		r.send(peer, 1, 16)
		r.send(peer, 2, rendezvous)
	}
	if _, err := r.net.Exchange(nil); !r.ok(err) {
		return
	}
	for _, peer := range r.peers() {
		checks = append(checks, r.receive(peer, 2, rendezvous), r.receive(peer, 1, 16))
	}
	r.finish(checks...)
}

func tagReuse(r *rank) {
	if r.Ranks == 1 {
		return
	}
	for size := 0; size < 50 && r.trouble == nil; size++ {
		r.send((r.Rank+1)%r.Ranks, 7, size)
		r.finish(r.receive((r.Rank+r.Ranks-1)%r.Ranks, 7, size))
	}
}

func largeMessages(r *rank) {
	if size := 16<<20 + 5; r.Ranks > 1 && r.Rank < 2 {
		r.send(1-r.Rank, 0, size)
		r.finish(r.receive(1-r.Rank, 0, size))
	}
}

func badMessages(r *rank) {
	next := (r.Rank + 1) % r.Ranks
	for _, m := range []transport.Message{
		{Peer: -1}, {Peer: r.Ranks}, {Peer: r.Rank},
		{Peer: next, Tag: -1}, {Peer: next, Tag: r.Tags},
		{Peer: next, Bytes: -1}, {Peer: next, Bytes: transport.MaxBytes + 1},
	} {
		if r.net.Send(m) == nil || r.net.Receive(m) == nil {
			r.errorf("%+v was accepted", m)
		}
	}
}
