package mesh

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A group is the sets and maps of one call of Partition, but for those that have been freed.
//
// If the runtime finds that a loop stays uneven, the group moves. It reads its tables back, shifts the
// cuts, is laid out afresh, and takes its fields along. Halos and the like are planned again when a
// kernel next needs them. No result depends on where an element lies, so none changes.
type group struct {
	declared
	q        *celerity.Queue
	balancer *submit.Balancer // nil if the group stays where it is

	loads      team.Cuts // of the devices, as partition.Load counts them
	fieldBytes float64
	moved      bool
}

// A home is where Partition has put the elements that a device has now, and how that device had its own.
type home struct {
	places []layout.Place
	blocks layout.Set // without its lists of elements
}

// setUpBytes is how many bytes could be copied while one unit of load is laid out and planned for.
const setUpBytes = 150

func newGroup(q *celerity.Queue, d declared) {
	g := &group{declared: d, q: q}
	for _, s := range d.sets {
		s.group = g
	}
	if q.AllDevices() > 1 && len(d.sets) > 0 && d.elements() <= math.MaxInt32 {
		g.balancer = submit.Of(q).NewBalancer("the mesh of " + d.sets[0].name)
		g.weigh()
	}
}

// weigh works out the loads.
func (g *group) weigh() {
	g.loads = make(team.Cuts, g.q.AllDevices()+1)
	for d := range g.q.AllDevices() {
		elements, entries := 0, 0
		for _, s := range g.sets {
			elements += s.whole.elements.countOn(d)
		}
		for _, l := range g.links {
			if l.width != anyWidth {
				entries += l.width * l.from.whole.elements.countOn(d)
			} else {
				entries += l.own.tables[interiorStage].entries.countOn(d) + l.own.tables[borderStage].entries.countOn(d)
			}
		}
		g.loads[d+1] = g.loads[d] + partition.Load(elements, entries)
	}
}

// leave takes a set out of the group, with the maps that lead from it or to it.
func (g *group) leave(s *Set) {
	g.sets = slices.DeleteFunc(g.sets, func(other *Set) bool { return other == s })
	g.links = slices.DeleteFunc(g.links, func(l *link) bool { return l.from == s || l.to == s })
	if g.balancer != nil {
		g.weigh()
	}
}

// balance comes before each kernel. It reports false if the run has failed.
//
// A kernel that rounds by its split must have the bits that it would have had without any move. So
// for it the group goes home, and stays there.
func (g *group) balance(rounds bool) bool {
	if g.balancer == nil {
		return true
	}
	g.q.Helper()
	if rounds || g.cramped() {
		return g.goHome()
	}
	wanted := g.balancer.Turn(g.loads, setUpBytes*float64(g.loads.Len())+g.fieldBytes)
	return wanted == nil || g.move(wanted)
}

// cramped reports whether the group has moved, and so many buffers have been made since that its
// largest part may not have room for them.
func (g *group) cramped() bool {
	if g.balancer == nil || !g.moved {
		return false
	}
	largest := 0
	for d, end := range g.loads[1:] {
		largest = max(largest, end-g.loads[d])
	}
	// A move needs room for three times the largest part, so it is never undone at once.
	return submit.Of(g.q).Headroom()*float64(g.loads.Len()) < 2*float64(largest*g.q.AllDevices())
}

// goHome ends the moves of the group. It reports false if the run has failed.
func (g *group) goHome() bool {
	g.q.Helper()
	g.balancer = nil
	return !g.moved || g.move(nil)
}

// move takes the group towards some loads, or home if those are nil. It reports false if the run has failed.
func (g *group) move(wanted team.Cuts) bool {
	q := g.q
	q.Helper()
	shuffles, lasting := make([]*shuffle, len(g.sets)), make([]int, len(g.sets))
	err := setUp(q, "the balancing of a mesh", g.elements(), func(m *team.Member) error {
		before := team.Map(g.sets, func(s *Set) *extent { return s.whole.elements })
		origins := g.layOutAgain(m, wanted)
		for i, s := range g.sets {
			team.Do(m, func() { lasting[i] = len(s.buffers) })
			planned := s.planPull(m, before[i], origins[i])
			team.Do(m, func() { shuffles[i] = planned })
		}
		return nil
	})
	if err != nil {
		if q.Context().Err() == nil {
			q.Fail(err)
		}
		return false
	}
	for i, s := range g.sets {
		for _, f := range s.fields {
			f.move(shuffles[i])
		}
		s.freeBuffers(lasting[i])
	}
	g.moved = true
	g.weigh()
	return true
}

// layOutAgain gives the sets and maps their new elements and tables, and returns where each element has been.
func (g *group) layOutAgain(m *team.Member, wanted team.Cuts) [][]layout.Place {
	mesh := g.readBack(m)
	numbers := team.Map(g.sets, func(s *Set) []int32 { return team.Load(m, s.numbers, s.whole.elements.spans) })
	team.Do(m, func() {
		g.q.Helper()
		for _, s := range g.sets {
			if s.forgetLayout(); s.homes == nil {
				s.homes = make([]home, m.Count)
			}
		}
	})
	homes := team.Map(g.sets, func(s *Set) *home { return &s.homes[m.Number] })
	for i := 0; !g.moved && i < len(homes); i++ {
		s := g.sets[i]
		homes[i].blocks = layout.Set{Blocks: s.whole.starts[m.Number], Interior: len(s.stages[interiorStage].starts[m.Number]) - 1}
		homes[i].places = scratch.Convert(team.Count(0, len(numbers[i])), func(at int32) layout.Place { return layout.Place{Device: int32(m.Number), At: at} })
	}

	var devices [][]int32
	ordering := forCaches(g.q)
	if wanted != nil {
		devices = partition.Diffuse(m, mesh, wanted)
	} else {
		devices = team.Map(homes, func(h *home) []int32 { return team.Map(h.places, func(p layout.Place) int32 { return p.Device }) })
		ordering = asAtHome(m, mesh, homes)
	}
	sets, maps := layout.Arrange(m, mesh, devices, numbers, ordering)
	g.settle(m, sets, maps)

	origins := make([][]layout.Place, len(sets))
	for i, cuts := range mesh.Sets {
		old := homes[i].places
		homes[i].places = team.Lookup(m, cuts, old, sets[i].Origins)
		scratch.Drop(old)
		origins[i] = scratch.Convert(sets[i].Origins, func(n int32) layout.Place {
			d := cuts.Owner(int(n))
			return layout.Place{Device: d, At: n - int32(cuts[d])}
		})
	}
	return origins
}

// readBack returns the member's part of the mesh. The elements of a set are numbered device by
// device, in the order of their positions.
func (g *group) readBack(m *team.Member) partition.Mesh {
	mesh := partition.Mesh{Sets: team.Map(g.sets, func(s *Set) team.Cuts { return team.CutsOf(m, s.whole.elements.count(m)) })}
	for _, l := range g.links {
		part := g.partOf(l)
		part.Rows = team.Stack(l.positions(m, interiorStage), l.positions(m, borderStage))
		for i, at := range part.Rows.Items {
			p := l.placeOf(m, at)
			part.Rows.Items[i] = int32(mesh.Sets[part.To][p.Device]) + p.At
		}
		if l.weights != nil {
			part.Weights = l.weights.readBack(m, l)
		}
		mesh.Links = append(mesh.Links, part)
	}
	return mesh
}

// asAtHome returns the ordering that Partition had, for elements that have gone back to their first devices.
func asAtHome(m *team.Member, mesh partition.Mesh, homes []*home) layout.Ordering {
	return func(sets []layout.Set, _ []partition.Link, _ []layout.Map) [][]int32 {
		orders := make([][]int32, len(sets))
		for s, h := range homes {
			sets[s].Blocks, sets[s].Interior, orders[s] = h.blocks.Blocks, h.blocks.Interior, make([]int32, len(sets[s].Origins))
			for arrival, p := range team.Lookup(m, mesh.Sets[s], h.places, sets[s].Origins) {
				orders[s][p.At] = int32(arrival)
			}
		}
		return orders
	}
}
