package mesh

import (
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A halo is the elements of other devices that add to a device's targets, through some maps. The
// device runs them too, and drops all else that they do. It is planned when a kernel first needs it.
type halo struct {
	set   *Set
	links []*link // in their order
	stage *stage
	route *route // brings the elements' own values
	// Element exported[d][i] of the border of device d is in the halo of receivers[d][i].
	exported, receivers [][]int32

	views map[*link]*view // for gathering
	twins map[*sums]*view
	sums  map[sumsKey]*sums
}

type sumsKey struct {
	*link
	direct bool // see layout.Sums
}

// sums is a view for adding: its tables lead to targets and to slots.
type sums struct {
	view
	link *link
	// These are for the kernels that clear the slots, or all that the view reaches.
	slots, all *work
	// Collecting has an item for each shared target: see layout.Sums.
	collecting      *work
	targets, starts buffer.Buffer1[int32]
	startEnds       *extent
	// If few terms need slots, slotTargets has the target of each slot of each device, for planTwin.
	slotTargets [][]layout.Place
}

// fewSlots is the share of all entries up to which slots count as few.
const fewSlots = 1.0 / 8

// haloBlock is how many elements of a halo make a block.
const haloBlock = 256

func (s *Set) planHalo(m *team.Member, links []*link) *halo {
	var exported, receivers []int32
	rows := team.Map(links, func(l *link) team.Rows[layout.Place] { return l.border(m) })
	latest := make([]int, m.Count) // the last element that each device has got, counted from 1
	for e := range rows[0].Len() {
		for _, r := range rows {
			for _, p := range r.Row(e) {
				if int(p.Device) != m.Number && latest[p.Device] != e+1 {
					exported, receivers, latest[p.Device] = append(exported, int32(e)), append(receivers, p.Device), e+1
				}
			}
		}
	}
	for _, r := range rows {
		r.Drop()
	}
	border := s.stages[borderStage]
	plan := layout.Push(m, receivers, team.Map(exported, func(e int32) int32 { return border.starts[m.Number][0] + e }))
	first := s.reserve(m, plan.Inbox)
	var blocks []int32
	for at := 0; at < plan.Inbox; at += haloBlock {
		blocks = append(blocks, int32(first+at))
	}
	st := newStage(m, s, append(blocks, int32(first+plan.Inbox)))
	numbers := team.Load(m, s.numbers, border.elements.spans)
	team.Store(m, s.numbers, st.elements.spans, team.Send(team.NewPost(m, receivers), team.Map(exported, func(e int32) int32 { return numbers[e] })))
	r := newRoute(m, s, plan, border.elements, st.elements)
	h := team.Once(m, func() *halo {
		return &halo{s, slices.Clone(links), st, r, make([][]int32, m.Count), make([][]int32, m.Count), map[*link]*view{}, map[*sums]*view{}, map[sumsKey]*sums{}}
	})
	h.exported[m.Number], h.receivers[m.Number] = exported, receivers
	return h
}

func (h *halo) stages() [haloStage + 1]*stage {
	return [...]*stage{h.set.stages[interiorStage], h.set.stages[borderStage], h.stage}
}

// rows returns the ghosts of a map for the border and the halo together, and the rows of both. Their
// positions are those with the ghosts from the one on that first returns.
func (h *halo) rows(m *team.Member, l *link, first func(layout.Ghosts) int) (ghosts layout.Ghosts, border, halo team.Rows[int32]) {
	own := l.border(m)
	others := team.SendRows(team.NewPost(m, h.receivers[m.Number]), own.Pick(h.exported[m.Number]))
	ghosts = layout.GhostsOf(m, own.Items, others.Items)
	at := first(ghosts)
	border = team.Rows[int32]{Shape: own.Shape, Items: ghosts.Positions(m, at, own.Items)}
	return ghosts, border, team.Rows[int32]{Shape: others.Shape, Items: ghosts.Positions(m, at, others.Items)}
}

// planView gives the border new tables too, so that all ghosts from one device lie together.
func (h *halo) planView(m *team.Member, l *link) *view {
	v := new(view)
	_, border, halo := h.rows(m, l, func(ghosts layout.Ghosts) int {
		first, _ := v.fetch(m, l, ghosts)
		return first
	})
	v.tables[interiorStage] = l.own.tables[interiorStage]
	v.tables[borderStage] = l.wholeTable(m, h.set.stages[borderStage], border)
	v.tables[haloStage] = l.wholeTable(m, h.stage, halo)
	return v
}

func (h *halo) planSums(m *team.Member, key sumsKey) *sums {
	l, stages := key.link, h.stages()
	targets := l.to.whole.elements.count(m)
	ghosts, border, halo := h.rows(m, l, func(layout.Ghosts) int { return targets })
	sources := []layout.Sources{interiorStage: {Targets: l.positions(m, interiorStage)}, borderStage: {Targets: border}, haloStage: {Targets: halo}}
	for i, st := range stages {
		sources[i].Numbers = team.Load(m, h.set.numbers, st.elements.spans)
		if blocks := st.starts[m.Number]; key.direct && i != haloStage {
			sources[i].Blocks = team.Map(blocks, func(at int32) int32 { return at - blocks[0] })
		}
	}
	plan := layout.PlanSums(m, targets, ghosts, l.to.used[m.Number], sources)
	first := l.to.reserve(m, len(plan.Of))

	s := &sums{link: l, slots: newWork(m, inSlabs(m, first, first+len(plan.Of))), collecting: newWork(m, inSlabs(m, 0, len(plan.Targets)))}
	s.reach, s.startEnds = s.slots.items.changed(m, andAllBefore), s.collecting.items.changed(m, andOneMore)
	s.all, s.inner = newWork(m, s.reach), s.reach
	s.targets = keep(m, h.set, "shared targets of "+l.label(), s.collecting.items, plan.Targets)
	s.starts = keep(m, h.set, "slots of "+l.label(), s.startEnds, plan.Starts)
	for i, st := range stages {
		scratch.Drop(sources[i].Numbers)
		s.tables[i] = l.wholeTable(m, st, sources[i].Targets)
	}
	if key.direct && float64(team.Sum(m, len(plan.Of))) <= fewSlots*float64(l.from.length)*float64(l.width) {
		s.slotTargets = team.Once(m, func() [][]layout.Place { return make([][]layout.Place, m.Count) })
		s.slotTargets[m.Number] = plan.Of
	} else {
		scratch.Drop(plan.Of)
	}
	return s
}

// planTwin returns a view that gathers through the tables of some sums, from a copy of each target
// in each of its slots. A kernel that gathers and adds through one map then reads one table, not two.
func (h *halo) planTwin(m *team.Member, s *sums) *view {
	targets, v := s.slotTargets[m.Number], &view{tables: s.tables}
	ghosts := layout.GhostsOf(m, targets)
	first, room := v.fetch(m, s.link, ghosts)
	positions, near := ghosts.Positions(m, first, slices.Clone(targets)), 0
	for near < len(targets) && int(targets[near].Device) == m.Number {
		near++
	}
	slot := s.slots.items.spans[m.Number].Lo - m.Number*slab
	v.copies = []picking{
		newPicking(m, h.set, inSlabs(m, slot, slot+near), v.inner, positions[:near]),
		newPicking(m, h.set, inSlabs(m, slot+near, slot+len(targets)), room, positions[near:]),
	}
	v.reach, v.inner = s.reach, v.copies[0].items.changed(m, andAllBefore)
	return v
}

// haloFor returns the halo for some maps in their order, or nil if the run has failed.
func (s *Set) haloFor(links []*link) *halo {
	s.q.Helper()
	for _, h := range s.halos {
		if slices.Equal(h.links, links) {
			return h
		}
	}
	var h *halo
	if planOnce(s, &h, func(m *team.Member) *halo { return s.planHalo(m, links) }) {
		s.halos = append(s.halos, h)
	}
	return h
}

// planned returns the entry of a map, which a team works out if it is missing. It is nil if the run has failed.
func planned[K comparable, T any](h *halo, known map[K]*T, key K, plan func(*halo, *team.Member, K) *T) *T {
	h.set.q.Helper()
	if known[key] == nil {
		var result *T
		planOnce(h.set, &result, func(m *team.Member) *T { return plan(h, m, key) })
		known[key] = result
	}
	return known[key]
}
