package mshfile

import (
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
)

func (r *reader) readNodes2() {
	r.Nodes = r.textCount("the number of nodes", MaxCount)
	for r.deal(r.Nodes); r.seen < r.Nodes && r.OK(); {
		r.begin()
		tag, point := r.integer("the tag of a node"), r.point()
		r.end("a node")
		if p := r.next(); p != nil {
			p.Tags, p.Points = scratch.Append(p.Tags, tag), scratch.Append(p.Points, point)
		}
	}
}

// readElements2 joins repeated elements. Version 2.2 gives an element one group, so Gmsh
// writes one that is in several once for each, and those follow each other. It reverses the
// nodes for a group that names the element's entity with a minus.
func (r *reader) readElements2() {
	var held element // the latest, which may be repeated yet
	var heldBy *Part
	var groups, labelled []int64 // those of the held element, and those that label stands for
	label, dimension := int32(0), 0
	release := func() {
		if d := kinds[held.kind].dimension; d != dimension || !slices.Equal(groups, labelled) {
			label, labelled, dimension = r.label(int64(d), groups), append(labelled[:0], groups...), d
		}
		r.add(heldBy, &held, label)
	}
	count := r.textCount("the number of elements", MaxCount)
	var kind, tags, left int // a binary file gives the first two once for so many elements
	for r.deal(count); r.seen < count && r.OK(); left-- {
		for r.order != nil && left == 0 && r.OK() {
			kind = r.kindOf(r.integer("the type of some elements"))
			left = r.limited(r.integer("the length of a block"), "the length of a block", count-r.seen)
			tags = r.limited(r.integer("the number of tags"), "the number of tags", maxOtherTags)
		}
		r.begin()
		e := element{tag: r.integer("the tag of an element")}
		if r.order == nil {
			kind = r.kindOf(r.integer("the type of an element"))
			tags = r.limited(r.integer("the number of tags"), "the number of tags", maxOtherTags)
		}
		e.kind = kind
		var group int64
		for i := 0; i < tags && r.OK(); i++ {
			if tag := r.integer("a tag of an element"); i == 0 {
				group = tag
			} else if i == 1 {
				e.entity = tag
			}
		}
		for i := range kinds[kind].nodes {
			e.nodes[i] = r.integer("a node of an element")
		}
		if groups != nil && group != 0 && e.sameAs(&held) && (e.nodes != held.nodes || !slices.Contains(groups, group)) {
			groups = append(groups, group)
			r.limited(int64(len(groups)), "the number of an element's groups", MaxGroupsOf)
			r.next()
		} else {
			if groups != nil {
				release()
			}
			held, heldBy, groups = e, r.next(), append(groups[:0], group)
		}
		r.end("an element")
	}
	if groups != nil {
		release()
	}
}

// sameAs reports whether two elements differ at most in their tags and in the order of their nodes.
func (e *element) sameAs(o *element) bool {
	if e.kind != o.kind || e.entity != o.entity || !slices.Contains(o.nodes[:], e.nodes[0]) {
		return false
	}
	a, b := e.nodes, o.nodes
	slices.Sort(a[:])
	slices.Sort(b[:])
	return a == b
}

// list reads a count and so many integers, and returns them if it is asked to.
func (r *reader) list(what string, limit int, wanted bool) (values []int64) {
	for i, count := 0, r.count("the number of "+what, limit); i < count && r.OK(); i++ {
		if v := r.integer("one of " + what); wanted {
			values = append(values, v)
		}
	}
	return values
}

// readPartitions reads the entities of a mesh that Gmsh has partitioned. The parts are ignored.
func (r *reader) readPartitions() {
	r.begin()
	r.size("the number of partitions")
	r.begin()
	for i, count := 0, r.count("the number of ghost entities", MaxEntities); i < count && r.OK(); i++ {
		r.begin()
		r.integer("a ghost entity")
		r.integer("the partition of a ghost entity")
	}
	r.readEntities(true)
}

func (r *reader) readEntities(partitioned bool) {
	var counts [4]int
	r.begin()
	for d := range counts {
		counts[d] = r.count("the number of entities", MaxEntities)
	}
	r.end("the numbers of entities")
	for d, count := range counts {
		for i := 0; i < count && r.OK(); i++ {
			r.begin()
			e, parent := entity{int64(d), r.integer("the tag of an entity")}, int64(d)
			if partitioned {
				parent = r.integer("the dimension of an entity's parent")
				r.integer("the tag of an entity's parent")
				r.list("an entity's partitions", MaxCount, false)
			}
			r.skipFloats(3+3*min(d, 1), "a coordinate of an entity")
			// The cut between two partitions has the groups of what it cuts through, which are not its own.
			r.entities[e] = r.label(e.dimension, r.list("an entity's groups", MaxGroupsOf, parent == e.dimension))
			if d > 0 {
				r.list("an entity's boundaries", MaxCount, false)
			}
			r.end("an entity")
		}
	}
}

// A block is the head of a run of nodes or elements in version 4.1.
type block struct {
	entity
	kind  int64 // of elements, or whether nodes are parametric
	count int
}

// eachBlock reads the heads of a section of nodes or elements, and returns how many those are.
func (r *reader) eachBlock(what string, read func(block)) int {
	r.begin()
	blocks, total := r.count("the number of blocks", MaxCount), r.count("the number of "+what, MaxCount)
	r.size("the least tag")
	r.size("the greatest tag")
	r.end("the numbers of " + what)
	r.deal(total)
	for i := 0; i < blocks && r.OK(); i++ {
		r.begin()
		b := block{entity: entity{r.integer("the dimension of a block"), r.integer("the entity of a block")}, kind: r.integer("the type of a block")}
		b.count = r.count("the number of "+what+" in a block, given the section's total,", total-r.seen)
		r.limited(b.dimension, "the dimension of a block", 3)
		if r.end("the head of a block"); r.OK() {
			read(b)
		}
	}
	if r.seen != total {
		r.Failf("the blocks have %d %s, and the section announces %d", r.seen, what, total)
	}
	return total
}

func (r *reader) readNodes4() {
	r.Nodes = r.eachBlock("nodes", func(b block) {
		seen, part := r.seen, r.part
		for i := 0; i < b.count && r.OK(); i++ {
			r.begin() // some programs put all tags on one line
			if tag, p := r.size("the tag of a node"), r.next(); p != nil {
				p.Tags = scratch.Append(p.Tags, tag)
			}
		}
		if b.count > 0 {
			r.end("the tags of a block of nodes")
		}
		r.seen, r.part = seen, part
		for i := 0; i < b.count && r.OK(); i++ {
			r.begin()
			if point, p := r.point(), r.next(); p != nil {
				p.Points = scratch.Append(p.Points, point)
			}
			if b.kind != 0 {
				r.skipFloats(int(b.dimension), "a parametric coordinate")
			}
			r.end("the coordinates of a node")
		}
	})
}

func (r *reader) readElements4() {
	r.eachBlock("elements", func(b block) {
		e, label := element{kind: r.kindOf(b.kind)}, r.entities[b.entity]
		for i := 0; i < b.count && r.OK(); i++ {
			r.begin()
			e.tag = r.size("the tag of an element")
			for n := range kinds[e.kind].nodes {
				e.nodes[n] = r.size("a node of an element")
			}
			r.end("an element")
			r.add(r.next(), &e, label)
		}
	})
}
