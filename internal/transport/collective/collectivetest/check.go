// Package collectivetest proves schedules of collectives, by running them on
// symbols.
package collectivetest

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/transport/collective"
)

// Schedule returns the steps of all members.
func Schedule(p collective.Problem, a collective.Algorithm) [][]collective.Step {
	all := make([][]collective.Step, len(p.Nodes))
	for m := range all {
		all[m] = collective.Steps(p, a, m)
	}
	return all
}

// Check returns nil if the steps of all members solve the problem:
//
//   - Every send meets a receive of the same blocks.
//   - Nothing deadlocks, though each step waits for all its member's earlier
//     steps on the same blocks, and no send ends before its receive is posted.
//     Only a Merge posts its receive sooner: after the last change to its blocks.
//   - No member sends a block that it lacks. Unless the kind
//     combines, none receives a block that it has.
//   - Whoever must end with a block has each contribution to it exactly once,
//     and all who do have the same expression.
func Check(p collective.Problem, schedule [][]collective.Step) error {
	c := &checker{Problem: p, n: len(p.Nodes), terms: newTerms(len(p.Nodes))}
	if len(schedule) != c.n {
		return fmt.Errorf("%d lists of steps for %d members", len(schedule), c.n)
	}
	c.blocks = c.n
	if p.Kind == collective.AllToAll {
		c.blocks *= c.n
	}
	if err := c.link(schedule); err != nil {
		return err
	}
	if err := c.match(); err != nil {
		return err
	}
	for i := range c.events {
		if err := c.finish(&c.events[i]); err != nil {
			return err
		}
	}
	return c.judge()
}

type checker struct {
	collective.Problem
	n, blocks int
	terms     *terms
	events    []event  // member by member, in order
	results   []result // what members must end with
}

// An event is a step, with what it waits for.
type event struct {
	collective.Step
	member, index    int
	partner          *event
	cells            []cell // one for each block
	transfer, ending progress
}

func (e *event) String() string { return fmt.Sprintf("step %d of member %d", e.index, e.member) }

type progress uint8

const (
	waiting progress = iota
	underWay
	done
)

// A cell is one block in one step.
type cell struct {
	event    *event
	previous *cell // the member's step before on this block, if any
	changed  *cell // the last such step that is not a send
	value    term  // what the member holds after a step that is not a send
}

type result struct {
	member, block int
	changed       *cell
}

// link makes the events, and chains those of a member on each block.
func (c *checker) link(schedule [][]collective.Step) error {
	steps, blocks := 0, 0
	for _, list := range schedule {
		steps += len(list)
		for _, s := range list {
			blocks += len(s.Blocks)
		}
	}
	c.events = make([]event, 0, steps) // never moves
	cells := make([]cell, blocks)
	last, changed := make([]*cell, c.blocks), make([]*cell, c.blocks)
	for m, list := range schedule {
		clear(last)
		clear(changed)
		for i, s := range list {
			c.events = append(c.events, event{Step: s, member: m, index: i, cells: cells[:len(s.Blocks)]})
			cells = cells[len(s.Blocks):]
			e := &c.events[len(c.events)-1]
			if s.Peer < 0 || s.Peer >= c.n || s.Peer == m {
				return fmt.Errorf("%v has the peer %d", e, s.Peer)
			}
			if s.Op > collective.Merge || s.Op == collective.Merge && !c.Kind.Combines() {
				return fmt.Errorf("%v has an op that does not belong in a %v", e, c.Kind)
			}
			if len(s.Blocks) == 0 {
				return fmt.Errorf("%v has no blocks", e)
			}
			for j, b := range s.Blocks {
				if b < 0 || b >= c.blocks || j > 0 && b <= s.Blocks[j-1] {
					return fmt.Errorf("%v has the blocks %v, which do not ascend within %d", e, s.Blocks, c.blocks)
				}
				e.cells[j] = cell{event: e, previous: last[b], changed: changed[b]}
				last[b] = &e.cells[j]
				if s.Op != collective.Send {
					changed[b] = last[b]
				}
			}
		}
		for i := range c.n {
			if b, ok := c.endsWith(m, i); ok {
				c.results = append(c.results, result{m, b, changed[b]})
			}
		}
	}
	return nil
}

// match pairs the k-th send from one member to another with the k-th receive.
func (c *checker) match() error {
	sends := make([][]*event, c.n*c.n)
	for i := range c.events {
		if e := &c.events[i]; e.Op == collective.Send {
			sends[e.member*c.n+e.Peer] = append(sends[e.member*c.n+e.Peer], e)
		}
	}
	for i := range c.events {
		e := &c.events[i]
		if e.Op == collective.Send {
			continue
		}
		queue := &sends[e.Peer*c.n+e.member]
		if len(*queue) == 0 {
			return fmt.Errorf("%v meets no send", e)
		}
		e.partner, *queue = (*queue)[0], (*queue)[1:]
		e.partner.partner = e
		if !slices.Equal(e.Blocks, e.partner.Blocks) {
			return fmt.Errorf("%v expects the blocks %v, but %v sends %v", e, e.Blocks, e.partner, e.partner.Blocks)
		}
	}
	for _, queue := range sends {
		if len(queue) > 0 {
			return fmt.Errorf("%v meets no receive", queue[0])
		}
	}
	return nil
}

// once runs f unless it has run. To need it while it runs is a cycle of waits.
func once(p *progress, e *event, f func() error) error {
	switch *p {
	case done:
		return nil
	case underWay:
		return fmt.Errorf("deadlock: %v waits for itself", e)
	}
	*p = underWay
	err := f()
	*p = done
	return err
}

// await finishes the earlier steps on an event's blocks, or only those up to
// the last change.
func (c *checker) await(e *event, changesOnly bool) error {
	for i := range e.cells {
		earlier := e.cells[i].previous
		if changesOnly {
			earlier = e.cells[i].changed
		}
		if earlier != nil && earlier.event.ending != done {
			if err := c.finish(earlier.event); err != nil {
				return err
			}
		}
	}
	return nil
}

// transfer lets both ends of a message get ready.
func (c *checker) transfer(send *event) error {
	return once(&send.transfer, send, func() error {
		if err := c.await(send, false); err != nil {
			return err
		}
		return c.await(send.partner, send.partner.Op == collective.Merge)
	})
}

// finish runs a step, after all that it waits for.
func (c *checker) finish(e *event) error {
	return once(&e.ending, e, func() error {
		if e.Op == collective.Send {
			return c.transfer(e)
		}
		if err := c.transfer(e.partner); err != nil {
			return err
		}
		if err := c.await(e, false); err != nil {
			return err
		}
		return c.arrive(e)
	})
}

func (c *checker) arrive(e *event) error {
	for i, b := range e.Blocks {
		mine, theirs := c.value(e.member, b, e.cells[i].changed), c.value(e.Peer, b, e.partner.cells[i].changed)
		switch {
		case theirs == nothing:
			return fmt.Errorf("%v sends block %d, which it lacks", e.partner, b)
		case e.Op == collective.Receive && mine != nothing && !c.Kind.Combines():
			return fmt.Errorf("%v receives block %d, which it has", e, b)
		case e.Op == collective.Receive:
			e.cells[i].value = theirs
			continue
		case e.TheirsFirst:
			mine, theirs = theirs, mine
		}
		var ok bool
		e.cells[i].value, ok = c.terms.combine(mine, theirs)
		if !ok {
			return fmt.Errorf("%v counts a contribution to block %d twice", e, b)
		}
	}
	return nil
}

// value returns what a member holds of a block after a change, or at the start.
func (c *checker) value(member, block int, changed *cell) term {
	if changed != nil {
		return changed.value
	}
	source := member
	switch c.Kind {
	case collective.AllGather, collective.Gather:
		source = block
	case collective.Broadcast, collective.Scatter:
		source = c.Root
	case collective.AllToAll:
		source = block / c.n
	}
	if source != member {
		return nothing
	}
	return term(member)
}

// endsWith returns the i-th of the n blocks that a member might end with, and
// whether it must.
func (c *checker) endsWith(member, i int) (block int, must bool) {
	switch c.Kind {
	case collective.ReduceScatter, collective.Scatter:
		return i, i == member
	case collective.Reduce, collective.Gather:
		return i, member == c.Root
	case collective.AllToAll:
		return i*c.n + member, true
	}
	return i, true
}

func (c *checker) judge() error {
	agreed := slices.Repeat([]term{nothing}, c.blocks)
	for _, r := range c.results {
		value := c.value(r.member, r.block, r.changed)
		switch {
		case value == nothing:
			return fmt.Errorf("member %d ends without block %d", r.member, r.block)
		case c.Kind.Combines() && c.terms.contributions(value) != c.n:
			return fmt.Errorf("member %d ends with %d of %d contributions to block %d", r.member, c.terms.contributions(value), c.n, r.block)
		case agreed[r.block] != nothing && agreed[r.block] != value:
			return fmt.Errorf("member %d ends with another expression for block %d than those before it", r.member, r.block)
		}
		agreed[r.block] = value
	}
	return nil
}
