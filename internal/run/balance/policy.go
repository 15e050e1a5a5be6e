package balance

import "slices"

const (
	// New cuts must promise to save this part of the loop's time, or the smaller one while cuts are on trial.
	margin, trialMargin = 0.08, 0.03
	// The seconds that they would have saved must add up to at least these. Outside a trial, only
	// those beyond the margin count.
	leastLoss, leastTrialLoss = 0.03, 0.008
	// And to this part of the time for which the loop has been even, up to mostDoubt seconds. The
	// longer it runs, the surer it is to meet a passing disturbance.
	doubt, mostDoubt = 1.0 / 8, 2.0
	// A device moves its data at about this many bytes a second, with the allocation and the messages.
	moveSpeed = 1e9
	// Where kernels take fewer seconds than this, a rank's time is the runtime's own, which no cut moves.
	shortestKernel = 20e-6

	// Cuts stay on trial for at least so many readings and seconds, unless better ones turn up.
	trialReadings, trialTime = 3, 0.1
	// They are better than others if the loop takes this part of its time with those, and worse likewise.
	better, worse = 0.98, 1.05
	// A trial ends after mostMoves, or after mostMisses in a row that were no better. One that is worse counts twice.
	mostMoves, mostMisses = 10, 4
	// A trial that ends where it began multiplies the caution by afterFailure, and one that undoes the
	// trial before by afterReversal. Any other halves it.
	afterFailure, afterReversal = 8, 4
)

// A reading is how long each device was busy with some kernels, and how long those took in all.
type reading struct {
	busy  []float32 // in seconds, as wall is
	wall  float64
	tasks int
}

// A stretch sums up some readings.
type stretch struct {
	readings, tasks int
	wall            float64
}

func (s *stretch) add(r reading) { *s = stretch{s.readings + 1, s.tasks + r.tasks, s.wall + r.wall} }

// pace returns the seconds for each kernel.
func (s *stretch) pace() float64 { return s.wall / float64(s.tasks) }

// A policy decides from readings when cuts move. It is a pure function of those.
type policy struct {
	// The streak is the latest readings, which all speak for other cuts. Load has the sum of
	// their busy times, and proposal the cuts that would level those.
	streak   stretch
	load     []float64
	proposal Cuts
	proposed bool
	loss     float64 // the seconds that the proposals would have saved in the readings after them

	settled stretch // the readings since the latest move
	trial   *trial  // nil unless cuts are on trial
	// caution multiplies the loss at which cuts move.
	caution float64
	// The latest trial led from these cuts to the present ones.
	former Cuts

	profile profile
	sample  []float64 // the reading in hand
}

// A trial is a series of moves, and what the loop's time has been after each.
type trial struct {
	origin, best  Cuts
	bestPace      float64
	moves, misses int
}

// forget drops all but the caution. A trial that is cut short raises that, lest a program
// that alternates between two loops have its cuts moved to and fro without end.
func (p *policy) forget() {
	if p.trial != nil {
		p.caution *= 2
	}
	p.proposed, p.trial, p.settled, p.former = false, nil, stretch{}, Cuts{}
	p.profile.forget()
}

// attentive reports whether the next readings may lead to a move.
func (p *policy) attentive() bool { return p.proposed || p.trial != nil }

// judge takes a reading of a layout, and returns the move that it calls for, or nil.
func (p *policy) judge(r reading, l *Layout) *Move {
	if l == nil || p.trial == nil && float64(slices.Max(r.busy)) < shortestKernel*float64(r.tasks) {
		p.forget()
		return nil
	}
	p.settled.add(r)
	p.extendStreak(r, l)
	due := p.proposed && p.loss >= p.price(l)
	t := p.trial
	if t == nil {
		if !due {
			return nil
		}
		p.trial = &trial{origin: clone(l.Cuts), best: clone(l.Cuts), bestPace: p.streak.pace()}
		return p.moveOn(l)
	}
	pace := p.settled.pace()
	slower := pace > worse*t.bestPace
	// Cuts that have overshot are slower too, but they soon lose what the next move costs.
	stuck := slower && (pace-t.bestPace)*float64(p.settled.tasks) > 2*p.price(l)
	tried := p.settled.readings >= trialReadings && p.settled.wall >= max(trialTime, 4*p.price(l))
	if !due && !(tried && (stuck || !p.proposed)) {
		return nil
	}
	switch {
	case pace < better*t.bestPace:
		t.best, t.bestPace, t.misses = clone(l.Cuts), pace, 0
	case slower:
		t.misses += 2
	default:
		t.misses++
	}
	if due && t.misses < mostMisses && t.moves < mostMoves {
		return p.moveOn(l)
	}
	return p.endTrial(l, slower)
}

// extendStreak lets a reading judge the proposal, and then makes a new one.
func (p *policy) extendStreak(r reading, l *Layout) {
	needed := margin
	if p.trial != nil {
		needed = trialMargin
	}
	p.sample = p.sample[:0]
	for _, seconds := range r.busy {
		p.sample = append(p.sample, float64(seconds))
	}
	if p.proposed {
		p.profile.fit(l, p.sample)
		p.loss += p.profile.saving(l, p.sample, p.proposal)
		if p.trial == nil {
			p.loss -= float64(margin * r.wall)
		}
	}
	// What is left to gain in a trial is too little to show in each reading, so all count.
	if p.trial == nil && (!p.proposed || p.loss <= 0) || p.settled.readings == 1 {
		p.streak, p.loss, p.load = stretch{}, 0, append(p.load[:0], p.sample...)
	} else {
		for device, seconds := range p.sample {
			p.load[device] += seconds
		}
	}
	p.streak.add(r)
	p.profile.fit(l, p.load)
	p.profile.level(l, &p.proposal)
	p.proposed = p.profile.saving(l, p.load, p.proposal) > needed*p.streak.wall
}

// price returns the loss at which the cuts move.
func (p *policy) price(l *Layout) float64 {
	cost := l.Bytes / float64(l.Workers()) / moveSpeed
	if p.trial != nil {
		return p.caution * max(cost, leastTrialLoss)
	}
	return float64(p.caution*max(cost, leastLoss)) + min(float64(doubt*(p.settled.wall-p.streak.wall)), mostDoubt)
}

// moveOn returns the next move of the trial.
func (p *policy) moveOn(l *Layout) *Move {
	cuts := clone(p.proposal)
	if even := evenCuts(l); !even.equal(l.Cuts) && p.profile.saving(l, p.load, even) >= p.profile.saving(l, p.load, cuts)-float64(trialMargin*p.streak.wall) {
		cuts = even // with those, the tasks that keep even cuts find their data in place
	} else if p.trial.moves == 0 {
		p.profile.anticipate(l, cuts)
	}
	p.profile.remember()
	p.trial.moves++
	return p.move(cuts, false)
}

// endTrial stays with the present cuts, or goes back to the best if the present are slower.
func (p *policy) endTrial(l *Layout, slower bool) (back *Move) {
	t, final := p.trial, l.Cuts
	if slower {
		final, back = t.best, p.move(rescaled(t.best, l), true)
	}
	switch {
	case t.moves == mostMoves: // the load changes faster than cuts can follow
		p.caution *= afterFailure * afterFailure
	case t.best.equal(t.origin) || final.equal(t.origin):
		p.caution *= afterFailure
	case undoes(p.former, t.origin, final):
		p.caution *= afterReversal
	default:
		p.caution = max(p.caution/2, 1)
	}
	p.trial, p.proposed, p.former = nil, false, t.origin
	p.profile.forget()
	return back
}

func (p *policy) move(cuts Cuts, back bool) *Move {
	total := 0.0
	for _, seconds := range p.load {
		total += seconds
	}
	p.proposed, p.settled = false, stretch{}
	return &Move{cuts, slices.Max(p.load)*float64(len(p.load))/max(total, 1e-9) - 1, back}
}

// undoes reports whether the way from some cuts to the last leads back towards the first.
func undoes(first, between, last Cuts) bool {
	along := 0.0
	for line, cuts := range first {
		for i, at := range cuts {
			along += float64(float64(between[line][i]-at) * float64(last[line][i]-between[line][i]))
		}
	}
	return along < 0
}

// rescaled returns earlier cuts in the units that a layout has now.
func rescaled(c Cuts, l *Layout) Cuts {
	c = clone(c)
	for line, cuts := range c[:l.Axes()] {
		if then := cuts[len(cuts)-1]; then != l.Units[line] {
			for i, at := range cuts {
				cuts[i] = nearest(float64(at)/float64(then), l.Units[line])
			}
			confine(l, line, cuts)
		}
	}
	return c
}

func clone(c Cuts) Cuts { return Cuts{slices.Clone(c[0]), slices.Clone(c[1]), slices.Clone(c[2])} }
