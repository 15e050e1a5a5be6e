package mesh

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A Method is a way to divide a mesh among the devices. No result depends on it.
type Method struct {
	set   *Set
	input buffer.Any
	// divide returns the devices of the member's part of the set, unless it leaves that to the graph.
	divide func(m *team.Member, cuts team.Cuts) (devices []int32, divided bool, err error)
}

// ByGraph cuts as few entries of the maps as it can. It takes longer than the other methods.
func ByGraph() Method { return Method{} }

// ByCoordinates cuts a set in half across its longest side, and each half again. The elements of
// the other sets go with those that they are linked to.
func ByCoordinates[P [2]float32 | [3]float32 | [2]float64 | [3]float64](set *Set, points buffer.Buffer1[P]) Method {
	return Method{set, points, func(m *team.Member, cuts team.Cuts) ([]int32, bool, error) {
		lo, hi := cuts.Of(m)
		var own [][3]float64
		if m.Count > 1 {
			own = make([][3]float64, hi-lo)
		}
		var err error
		team.Visit(m, points, lo, hi, func(part []P) {
			for i := 0; i < len(part) && err == nil; i++ {
				if p := inSpace(part[i]); p[0]*0+p[1]*0+p[2]*0 != 0 {
					err = fmt.Errorf("point %d of %s is %v, which is not finite", lo+i, storage.Of(points), part[i])
				} else if own != nil {
					own[i] = p
				}
			}
		})
		if err := team.Agree(m, err, 0); err != nil || m.Count == 1 {
			return nil, false, err
		}
		return partition.ByCoordinates(m, cuts, own), true, nil
	}}
}

func inSpace[P [2]float32 | [3]float32 | [2]float64 | [3]float64](point P) [3]float64 {
	switch p := any(point).(type) {
	case [2]float32:
		return [3]float64{float64(p[0]), float64(p[1])}
	case [3]float32:
		return [3]float64{float64(p[0]), float64(p[1]), float64(p[2])}
	case [2]float64:
		return [3]float64{p[0], p[1]}
	}
	return any(point).([3]float64)
}

// ByParts takes the part of each element of a set, counted from 0, as METIS gives it. If there are
// more parts than devices, a device gets several in a row. If there are fewer, it is [ByGraph].
func ByParts[I Index](set *Set, parts buffer.Buffer1[I]) Method {
	return Method{set, parts, func(m *team.Member, cuts team.Cuts) ([]int32, bool, error) {
		lo, hi := cuts.Of(m)
		own, count := team.Read(m, parts, lo, hi), int64(0)
		var err error
		for i, part := range slices.Backward(own) {
			if count = max(count, int64(part)+1); uint64(part) > math.MaxInt32 {
				err = fmt.Errorf("element %d of %s is %d, which is no number of a part", lo+i, storage.Of(parts), part)
			}
		}
		if err := team.Agree(m, err, 0); err != nil {
			return nil, false, err
		}
		count = slices.Max(team.All(m, count))
		return scratch.Convert(own, func(part I) int32 { return int32(int64(part) * int64(m.Count) / count) }), count >= int64(m.Count), nil
	}}
}

// Any is any set or map.
type Any interface{ join(*declared) }

// declared is the sets and maps of one call of Partition.
type declared struct {
	sets  []*Set
	links []*link
}

func (s *Set) join(d *declared) {
	if !slices.Contains(d.sets, s) {
		d.sets = append(d.sets, s)
	}
}

func (m *Map) join(d *declared)   { m.linked().join(d) }
func (l *Lists) join(d *declared) { l.linked().join(d) }

func (l *link) join(d *declared) {
	if l == nil {
		l = new(link) // whose sets are then found to be missing
	}
	if !slices.Contains(d.links, l) {
		l.from.join(d)
		l.to.join(d)
		l.order, d.links = len(d.links), append(d.links, l)
	}
}

// Partition divides some maps and all their sets among the devices, and waits until that is done.
// Each set is partitioned once, together with all the maps that lead from it or to it.
//
// Every rank gets the same error, such as the place of the first index that is out of range, and
// the run can then go on.
func Partition(q *celerity.Queue, by Method, mesh ...Any) error {
	q.Helper()
	var d declared
	for _, part := range mesh {
		if part == nil {
			part = (*Map)(nil)
		}
		part.join(&d)
	}
	if by.divide != nil {
		by.set.join(&d)
	}
	err := d.check(q, by)
	if err == nil {
		err = setUp(q, "mesh.Partition", d.elements(), func(m *team.Member) error { return d.place(m, q, by) })
	}
	if err != nil {
		return fmt.Errorf("partitioning a mesh: %w", err)
	}
	newGroup(q, d)
	return nil
}

func (d *declared) elements() (count int64) {
	for _, s := range d.sets {
		count += int64(s.length)
	}
	return count
}

// setUp runs a team for a mesh of so many elements. A time loop allocates nothing, so without a
// nudge Go would keep the garbage of a large set-up for minutes.
func setUp(q *celerity.Queue, call string, elements int64, work func(*team.Member) error) error {
	q.Helper()
	const large = 1 << 16
	if elements/int64(q.Ranks()) >= large {
		defer debug.FreeOSMemory()
	}
	return team.Run(q, call, work)
}

func (d *declared) check(q *celerity.Queue, by Method) error {
	for _, s := range d.sets {
		if s == nil {
			return errors.New("a set or a map is nil")
		}
		if err := s.checkDeclared(q); err != nil {
			return err
		}
		if s.whole != nil {
			return fmt.Errorf("%s has been partitioned already: give all of its maps to one call", s)
		}
	}
	for _, l := range d.links {
		if err := team.Readable(l.inputs...); err != nil {
			return fmt.Errorf("%s: %w", l, err)
		}
	}
	if by.divide == nil {
		return nil
	}
	err := team.Readable(by.input)
	if n := by.input.Bounds().Len(0); err == nil && n != by.set.length {
		err = fmt.Errorf("%s has %d elements, and %s has %d", storage.Of(by.input), n, by.set, by.set.length)
	}
	return err
}

func (d *declared) place(m *team.Member, q *celerity.Queue, by Method) error {
	mesh := partition.Mesh{Sets: team.Map(d.sets, func(s *Set) team.Cuts { return team.Even(m, s.length) })}
	for _, l := range d.links {
		part := d.partOf(l)
		if err := l.read(m, &part); err != nil {
			return fmt.Errorf("%s: %w", l, err)
		}
		mesh.Links = append(mesh.Links, part)
	}
	devices, err := d.divide(m, mesh, by)
	if err != nil {
		return err
	}
	sets, maps := layout.Arrange(m, mesh, devices, nil, forCaches(q))
	d.settle(m, sets, maps)
	return nil
}

// partOf returns a link as package partition knows it, without its rows.
func (d *declared) partOf(l *link) partition.Link {
	return partition.Link{From: slices.Index(d.sets, l.from), To: slices.Index(d.sets, l.to), Fixed: l.width != anyWidth}
}

func forCaches(q *celerity.Queue) layout.Ordering { return layout.ForCaches(max(q.Threads(), 1)) }

// settle gives the sets and the links what has been laid out for the member.
func (d *declared) settle(m *team.Member, sets []layout.Set, maps []layout.Map) {
	for i, s := range d.sets {
		s.place(m, sets[i])
	}
	for i, l := range d.links {
		l.place(m, maps[i])
	}
}

// divide returns the device of each element in the member's part of each set.
func (d *declared) divide(m *team.Member, mesh partition.Mesh, by Method) (devices [][]int32, err error) {
	devices, known := make([][]int32, len(d.sets)), make([]bool, len(d.sets))
	if i := slices.Index(d.sets, by.set); by.divide != nil {
		if devices[i], known[i], err = by.divide(m, mesh.Sets[i]); err != nil {
			return nil, err
		}
	}
	switch {
	case m.Count == 1:
		return team.Map(d.sets, func(s *Set) []int32 { return make([]int32, s.length) }), nil
	case slices.Contains(known, true):
		partition.Follow(m, mesh, devices, known)
		return devices, nil
	case d.elements() > math.MaxInt32:
		return nil, fmt.Errorf("the sets have %d elements in all, and ByGraph takes up to %d: give coordinates or parts", d.elements(), math.MaxInt32)
	}
	return partition.ByGraph(m, mesh), nil
}
