package main

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// The kinds of scene.
const (
	whole   = "whole buffers"
	box     = "a box"
	strided = "a strided range"
	long    = "long rows"
	huge    = "a corner of huge buffers"
	tiny    = "tiny buffers"
	risky   = "a range that may fault"
)

const reach = 3

// A scene is the range of a launch, and the lengths of the buffers that match it.
type scene struct {
	*rand.Rand
	kind          string
	kernel        *launch.Kernel
	items         launch.Items
	extents, tile [3]int
	aligned       bool // rows start at multiples of 16 elements
}

func (s *scene) between(least, most int) int { return least + s.IntN(most-least+1) }

func newScene(k *launch.Kernel, tile [3]int, kind string, random *rand.Rand) *scene {
	s := &scene{Rand: random, kind: kind, kernel: k, tile: tile, aligned: random.IntN(2) == 0}
	s.items = launch.Items{Hi: [3]int{1, 1, 1}, Step: [3]int{1, 1, 1}}
	usual := [][3]int{{500}, {24, 80}, {4, 7, 60}}[k.Dims-1]
	for a := range k.Dims {
		count, step, before, after := s.between(usual[a]/3, usual[a]), tile[a], 0, 0
		if kind != whole && kind != tiny {
			before, after = s.IntN(2)*s.IntN(12), s.IntN(2)*s.IntN(12)
		}
		switch last := a == k.Dims-1; {
		case kind == strided:
			every := []int{1, 2, 2, 3, 4, 2*reach + 3}[s.IntN(6)]
			count, step = count/min(every, 2), step*every
		case kind == long && last:
			count = s.between(260, 340)
		case kind == long, kind == tiny, kind == risky && s.IntN(2) == 0:
			count = s.between(1, 3)
		case kind == huge:
			before, after = before<<s.between(27, 36), after<<s.between(27, 36)
		}
		last := before + (max(count/tile[a], 1)-1)*step
		s.items.Lo[a], s.items.Hi[a], s.items.Step[a], s.extents[a] = before, last+1+s.IntN(min(step, after+1)), step, last+tile[a]+after
	}
	return s
}

func (s *scene) eachItem(yield func([3]int) bool) {
	for n := range s.items.Count() {
		item := s.items.Lo
		for axis := range item {
			length := s.items.Len(axis)
			item[axis], n = item[axis]+n%length*s.items.Step[axis], n/length
		}
		if !yield(item) {
			return
		}
	}
}

// ownerOf returns the field whose buffer another has too, or -1.
func (s *scene) ownerOf(path string) int {
	rest, same := strings.CutPrefix(path, "Same")
	return slices.IndexFunc(s.kernel.Fields, func(f launch.Field) bool { return same && f.Path == "Out"+rest })
}

var role = regexp.MustCompile(`^[A-Za-z]+`)

// layout gives a field no more than the kernel may touch; see roles in the test.
func (s *scene) layout(field, dims int) (view access.View, count, owner int) {
	path := s.kernel.Fields[field].Path
	if owner := s.ownerOf(path); owner >= 0 {
		return view, 0, owner
	}
	view.Axes[0] = access.Axis{Hi: 1, Extent: 1, Stride: 1}
	count, stride := 1, 1
	for d := dims - 1; d >= 0; d-- {
		a := &view.Axes[d]
		switch role.FindString(path) {
		case "Near", "Many":
			*a = s.around(d, reach, reach, s.extents[d])
		case "Past":
			*a = s.around(d, 0, reach, s.extents[d]+reach)
		case "Out", "Set", "Hash", "Own":
			*a = s.around(d, 0, 0, s.extents[d])
		case "Square":
			*a = access.Axis{Hi: slices.Max(s.extents[:]), Extent: slices.Max(s.extents[:])}
		default:
			n := s.between(1, []int{90, 12, 5}[dims-1-d])
			*a = access.Axis{Hi: n, Extent: n}
		}
		length := a.Hi - a.Origin - a.Gap + s.IntN(2)*s.IntN(4)
		if s.aligned && d == dims-1 {
			a.Origin &^= 15
			length = (a.Hi - a.Origin - a.Gap + 15) &^ 15
		}
		a.Stride, stride = stride, stride*length
		count += a.Offset(a.Hi - 1)
	}
	return view, count, field
}

// around returns an axis that holds the items' tiles and some indices below and
// above them, clamped or wrapped. It may have a gap where none of those lie.
func (s *scene) around(d, below, above, extent int) access.Axis {
	a := access.Axis{Extent: extent}
	var needed []int
	for item := s.items.Lo[d]; item < s.items.Hi[d]; item += s.items.Step[d] {
		for i := item - below; i < item+s.tile[d]+above; i++ {
			needed = append(needed, a.Clamp(i), a.Wrap(i))
		}
	}
	slices.Sort(needed)
	a.Lo, a.Hi, a.Origin = needed[0], needed[len(needed)-1]+1, needed[0]
	for n, wanted := 1, s.kind != whole && s.IntN(3) > 0; n < len(needed); n++ {
		if gap := needed[n] - needed[n-1] - 1; gap > 1<<20 || wanted && gap > 0 && (a.Gap == 0 || gap >= a.Gap && s.IntN(4) == 0) {
			a.GapAt, a.Gap = needed[n-1]+1, gap
		}
	}
	return a
}
