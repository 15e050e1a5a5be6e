package footprint

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// A prover shows that something cannot happen to the items of a task. A claim is a
// function that assumes that it does, and the prover looks for a contradiction.
//
// Where it cannot tell how a condition goes, it first assumes nothing. If that is not
// enough it runs the claim again for each way, so a claim only ever sees straight code.
type prover struct {
	system
	code   *code
	uses   []use   // for the lengths of the buffers
	inputs []int64 // the values of the code's Inputs, or nil to prove for any values
	// onlyCounts narrows "any values" to those from 0 to maxCount.
	onlyCounts bool

	items  [2][3]number // of each frame
	pinned bool         // the items are constants, and the counters at their turn
	turn   int64        // 0 for the first, and lastTurn for the last

	known     [2][]known // by frame and term
	round     uint64     // what is known from other rounds is void
	divisions []division

	taken  []decision // the ways of the case in hand
	open   decision   // the first choice that was met and is not taken, and its ways
	budget int        // of cases
}

// A frame is one of the two items, or two turns of a loop, that a claim is about.
type frame int

const lastTurn = -1

type known struct {
	round  uint64
	number number // for a condition, 0 or 1
}

// A choice names a place where a claim can go several ways, the same in each round.
// Those of terms are positive, and a claim numbers its own downwards from −1.
type choice int

const noChoice choice = 0

type decision struct {
	choice
	way, lastWay int64
}

func choiceOf(f frame, term int, second bool) choice {
	c := choice(1 + 4*term + 2*int(f))
	if second {
		c++
	}
	return c
}

// use makes the prover ready for the terms of a kernel.
func (p *prover) use(c *code, uses []use, inputs []int64) {
	p.code, p.uses, p.inputs = c, uses, inputs
	for f := range p.known {
		if missing := len(c.Terms) - len(p.known[f]); missing > 0 {
			p.known[f] = append(p.known[f], make([]known, missing)...)
		}
	}
}

func (p *prover) startRound() {
	p.clear()
	p.round++
	p.divisions, p.open, p.pinned = p.divisions[:0], decision{}, false
}

// pin has the terms evaluated for one item, in one turn of each loop.
func (p *prover) pin(item [3]int, turn int64) {
	p.startRound()
	p.taken, p.pinned, p.turn = p.taken[:0], true, turn
	for a, i := range item {
		p.items[0][a] = constant(int64(i))
	}
}

// anyItem lets a frame stand for any item of a box.
func (p *prover) anyItem(f frame, box grid.Box, step [3]int) {
	for a := range p.items[f] {
		steps := p.variable(0, int64((box.Len(a)-1)/step[a]))
		p.items[f][a] = p.plus(constant(int64(box.Lo(a))), int64(step[a]), steps)
	}
}

// refutes reports whether a claim leads to a contradiction in every case.
func (p *prover) refutes(claim func()) bool {
	const maxCases = 400
	p.taken, p.budget = p.taken[:0], maxCases
	return p.refutesCase(claim)
}

func (p *prover) refutesCase(claim func()) bool {
	p.startRound()
	claim()
	if p.impossible || !p.solvable() {
		return true
	}
	open, depth := p.open, len(p.taken)
	for ; open.choice != noChoice && open.way <= open.lastWay; open.way++ {
		p.taken = append(p.taken[:depth], open)
		p.budget--
		if p.budget < 0 || !p.refutesCase(claim) {
			return false
		}
	}
	return open.choice != noChoice
}

// choose returns the way that a choice goes in the case in hand, if it is taken.
func (p *prover) choose(c choice, first, last int64) (way int64, ok bool) {
	way, ok = p.wayOf(c)
	if !ok && p.open.choice == noChoice {
		p.open = decision{c, first, last}
	}
	return way, ok
}

func (p *prover) wayOf(c choice) (way int64, ok bool) {
	if i := slices.IndexFunc(p.taken, func(d decision) bool { return d.choice == c }); i >= 0 {
		return p.taken[i].way, true
	}
	return 0, false
}

// requireAny assumes that at least one of some numbers is not negative.
func (p *prover) requireAny(c choice, numbers ...number) {
	first, last := len(numbers), -1
	for i := range numbers {
		if numbers[i].lo >= 0 {
			return
		}
		if numbers[i].hi >= 0 {
			first, last = min(first, i), i
		}
	}
	if way, ok := p.wayOf(c); ok {
		first, last = int(way), int(way)
	}
	switch {
	case last < 0:
		p.impossible = true
	case first == last:
		p.require(numbers[first])
	default:
		p.choose(c, int64(first), int64(last))
	}
}

// assumeMade assumes the conditions of an access that bear on some varying bits. Their
// choices are put off, since those in the indices are likelier to settle a claim.
func (p *prover) assumeMade(f frame, a *abi.Access, varying uint64) (putOff decision) {
	for before := ^varying; before != varying; {
		before = varying
		for _, t := range a.When {
			if bits := p.code.sources[t].varying; bits&varying != 0 {
				varying |= bits
			}
		}
	}
	for _, t := range a.When {
		if bits := p.code.sources[t].varying; bits == 0 || bits&varying != 0 {
			p.assume(f, t, true)
		}
	}
	putOff, p.open = p.open, decision{}
	return putOff
}

// resume takes up a choice that was put off, if no other is open.
func (p *prover) resume(putOff decision) {
	if p.open.choice == noChoice {
		p.open = putOff
	}
}

// made tells whether the pinned item makes an access.
func (p *prover) made(a *abi.Access) (surely, maybe bool) {
	surely = true
	for _, t := range a.When {
		holds := p.value(0, t)
		if holds.hi == 0 {
			return false, false
		}
		surely = surely && holds.lo == 1
	}
	return surely, true
}

// An element is an index of a buffer, some of whose axes may not be known.
type element struct {
	index   [3]int
	unknown [3]bool
}

// element returns what the pinned item touches in an access.
func (p *prover) element(a *abi.Access) (e element) {
	for d, t := range a.Index {
		if x := p.value(0, t); x.fixed() {
			e.index[d] = int(x.lo)
		} else {
			e.unknown[d] = true
		}
	}
	return e
}

func (e *element) exact() bool { return e.unknown == [3]bool{} }
