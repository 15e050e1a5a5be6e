package team

import (
	"context"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file moves the members' values between ranks. Their types must hold no pointers.

// All returns the value of every member. The list must not be changed.
func All[T any](m *Member, own T) []T {
	return Together(m, own, func(ins []T, outs [][]T) (err error) {
		if !m.playsAll() {
			ins, err = gather(m.crew, m.each, ins)
		}
		fill(outs, ins)
		return err
	})
}

// AllLists returns the list of every member. They must not be changed.
func AllLists[T any](m *Member, own []T) [][]T {
	return Together(m, own, func(ins [][]T, outs [][][]T) (err error) {
		if !m.playsAll() {
			ins, err = gatherLists(m.crew, ins)
		}
		fill(outs, ins)
		return err
	})
}

// Sum adds up a number of each member.
func Sum(m *Member, own int) (sum int) {
	for _, n := range All(m, own) {
		sum += n
	}
	return sum
}

// gather gives every rank all the values, of which this rank's devices have their shares in own.
func gather[T any](c *crew, shares rangemapper.Shares, own []T) ([]T, error) {
	all := buffer.New1[T](c.q, shares.Len()).Named("notes of a mesh's set-up")
	defer all.Free()
	c.onHost(all, c.mapper(shares), overwrites, func(rows rowsOf) {
		copy(rows(shares.Of(c.first).Lo(0), shares.Of(c.last-1).Hi(0)), scratch.Bytes(own))
	})
	return celerity.FenceCounts(c.q, all).Wait()
}

// A head is the length of a list, and the list itself if it is short. Most are, and then take one gather.
type head struct {
	Length int
	Bytes  [248]byte
}

func gatherLists[T any](c *crew, own [][]T) ([][]T, error) {
	heads, err := gather(c, c.each, Map(own, func(list []T) head {
		h := head{Length: len(list)}
		copy(h.Bytes[:], scratch.Bytes(list))
		return h
	}))
	if err != nil {
		return nil, err
	}
	short, lists := true, make([][]T, len(heads))
	for d := range heads {
		lists[d] = make([]T, heads[d].Length)
		short = copy(scratch.Bytes(lists[d]), heads[d].Bytes[:]) == len(scratch.Bytes(lists[d])) && short
	}
	if short {
		return lists, nil
	}
	all, err := gather(c, rangemapper.NewShares(Map(heads, func(h head) int { return h.Length })), slices.Concat(own...))
	for _, list := range lists {
		all = all[copy(list, all):]
	}
	return lists, err
}

func (c *crew) mapper(shares rangemapper.Shares) rangemapper.Mapper {
	return rangemapper.PerDevice(c.each, shares)
}

// Swap gives list d to member d, and returns the list that each member has given to this one.
// It takes the lists.
func Swap[T any](m *Member, out [][]T) [][]T {
	return Together(m, out, func(outs, ins [][][]T) error {
		for i := range ins {
			ins[i] = make([][]T, m.Count)
			for from, out := range outs {
				ins[i][m.first+from] = out[m.first+i]
			}
		}
		if m.playsAll() {
			return nil
		}
		return swapBetweenRanks(m.crew, outs, ins)
	})
}

// A letter is the list that one member has for a member of another rank.
type letter struct{ From, To, Length int }

const (
	// Long lists travel in parts, since the runtime holds four copies of what is on its way.
	partBytes = 256 << 10
	mostParts = 16
)

func swapBetweenRanks[T any](c *crew, outs, ins [][][]T) error {
	own := make([][]letter, len(outs))
	for i, out := range outs {
		for to, list := range out {
			if len(list) > 0 && !c.plays(to) {
				own[i] = append(own[i], letter{c.first + i, to, len(list)})
			}
		}
	}
	lists, err := gatherLists(c, own)
	letters, volumes := slices.Concat(lists...), make([]int, c.topology.Devices())
	for _, l := range letters {
		volumes[l.From] += l.Length
		volumes[l.To] += l.Length
		if c.plays(l.To) {
			ins[l.To-c.first][l.From] = make([]T, l.Length)
		}
	}
	size := int(unsafe.Sizeof(*new(T)))
	parts := min(slices.Max(volumes)*size/partBytes+1, mostParts)
	for part := 0; part < parts && len(letters) > 0 && err == nil; part++ {
		err = c.carry(letters, func(l letter) (lo, hi int) {
			return l.Length * part / parts * size, l.Length * (part + 1) / parts * size
		}, func(l letter) []byte {
			return scratch.Bytes(outs[l.From-c.first][l.To])
		}, func(l letter) []byte {
			return scratch.Bytes(ins[l.To-c.first][l.From])
		})
	}
	return err
}

func (c *crew) plays(member int) bool { return c.first <= member && member < c.last }

// carry moves a part of each letter from its source to its destination, and waits until this
// rank's have arrived.
func (c *crew) carry(letters []letter, part func(letter) (lo, hi int), source, destination func(letter) []byte) error {
	sent, received := make([]int, c.topology.Devices()), make([]int, c.topology.Devices())
	transfers := make([]celerity.Transfer, len(letters))
	for i, l := range letters {
		lo, hi := part(l)
		transfers[i] = celerity.Transfer{From: sent[l.From], To: received[l.To], Count: hi - lo}
		sent[l.From] += hi - lo
		received[l.To] += hi - lo
	}
	from, to := rangemapper.NewShares(sent), rangemapper.NewShares(received)
	for i, l := range letters {
		transfers[i].From += from.Of(l.From).Lo(0)
		transfers[i].To += to.Of(l.To).Lo(0)
	}
	outbox := buffer.New1[byte](c.q, from.Len()).Named("outbox of a mesh's set-up")
	inbox := buffer.New1[byte](c.q, to.Len()).Named("inbox of a mesh's set-up")
	c.onHost(outbox, c.mapper(from), overwrites, func(rows rowsOf) {
		for i, l := range letters {
			if t := transfers[i]; c.plays(l.From) {
				lo, hi := part(l)
				scratch.Move(rows(t.From, t.From+t.Count), source(l)[lo:hi])
			}
		}
	})
	celerity.Exchange(c.q, inbox, outbox, celerity.NewRoute(to, from, transfers))
	outbox.Free()
	done := c.onHost(inbox, c.mapper(to), reads, func(rows rowsOf) {
		for i, l := range letters {
			if t := transfers[i]; c.plays(l.To) {
				lo, hi := part(l)
				copy(destination(l)[lo:hi], rows(t.To, t.To+t.Count))
			}
		}
	})
	inbox.Free()
	return c.await(done)
}

// await waits for a host task of this rank, unless the run executes none.
func (c *crew) await(done <-chan struct{}) error {
	if c.dry {
		return nil
	}
	c.q.Flush()
	select {
	case <-done:
		return nil
	case <-c.q.Context().Done():
		return context.Cause(c.q.Context())
	}
}

func (c *crew) items() grid.Box { return grid.Size(c.topology.Devices()) }
