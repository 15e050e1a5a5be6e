// Package gmsh loads the meshes that Gmsh writes: versions 2.2 and 4.1, as text or binary.
//
// Every rank makes the same call, and gets the same result or error. Each scans the file, which must
// lie on a file system that they share, and keeps only its own part. Nodes and elements are
// numbered from 0 in the order of the file, whatever their tags are.
package gmsh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/files/mshfile"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/mesh"
)

// A Mesh is the contents of a file.
type Mesh struct {
	// Points has the x, y and z of each node.
	Points buffer.Buffer1[[3]float64]
	// Elements has an entry for each shape that the file has, in the order of mesh.Shape. So
	// the last has the highest dimension.
	Elements []Elements
	// Groups has the physical groups, by dimension and tag.
	Groups []Group
}

// A Group is a physical group: elements of one dimension, such as an inlet or a material.
type Group struct {
	Dimension, Tag int
	Name           string // empty if the file gives none
}

// Elements are all those of one shape.
type Elements struct {
	Shape mesh.Shape
	// Nodes has a row for each element, with the numbers of its corners.
	Nodes buffer.Buffer2[int32]

	labels buffer.Buffer1[int32] // for each element, an index of tags
	tags   [][]int               // combinations of groups
	groups []Group
}

// Load reads a file, and waits. It reads elements of the first order, and names any other type in its
// error. After an error the run can go on. If the file is missing, the error matches [io/fs.ErrNotExist].
func Load(q *celerity.Queue, path string) (*Mesh, error) {
	q.Helper()
	var result *Mesh
	err := team.Run(q, "gmsh.Load", func(m *team.Member) error {
		f, own, err := team.Scan(m, path, mshfile.Read)
		if err != nil {
			return err
		}
		part := &f.Parts[own]
		corners, err := numberCorners(m, &f, part)
		if err != nil {
			return err
		}
		loaded := &Mesh{Points: team.Join(m, "points of "+path, part.Points), Groups: team.Map(f.Groups, func(g mshfile.Group) Group { return Group(g) })}
		for kind, count := range f.Counts {
			if shape, labels := mesh.Point+mesh.Shape(kind), part.Elements[kind].Labels; count > 0 {
				nodes := team.JoinRows(m, fmt.Sprintf("corners of each %s of %s", shape, path), len(labels), shape.Corners(), corners[kind])
				loaded.Elements = append(loaded.Elements, Elements{shape, nodes, team.Join(m, "groups of "+path, labels), f.Labels, loaded.Groups})
			}
		}
		team.Do(m, func() { result = loaded })
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// numberCorners turns the tags of the nodes of a part's elements into numbers.
func numberCorners(m *team.Member, f *mshfile.File, part *mshfile.Part) (corners [mshfile.Kinds][]int32, err error) {
	lookUp, err := directoryOf(m, f.Nodes, part.Tags)
	for kind := 0; kind < mshfile.Kinds && err == nil; kind++ {
		if f.Counts[kind] == 0 {
			continue
		}
		e := &part.Elements[kind]
		corners[kind] = lookUp(e.Nodes)
		if i := slices.Index(corners[kind], missing); i >= 0 {
			shape := mesh.Point + mesh.Shape(kind)
			err = fmt.Errorf("the %s with the tag %d has the node %d, which is not in $Nodes", shape, e.Tags[i/shape.Corners()], e.Nodes[i])
		}
		scratch.Drop(e.Tags, e.Nodes)
		err = team.Agree(m, err, 0)
	}
	scratch.Drop(part.Tags)
	return corners, err
}

const missing = -1

// directoryOf takes the tags of the member's part of the nodes. It returns the function with which
// all members together find the numbers of some tags.
func directoryOf(m *team.Member, nodes int, own []int64) (func(tags []int64) []int32, error) {
	first, inOrder := team.Even(m, nodes)[m.Number], true
	for i, tag := range own {
		inOrder = inOrder && tag == int64(first+i+1)
	}
	if !slices.Contains(team.All(m, inOrder), false) { // as in most files
		return func(tags []int64) []int32 {
			return team.Map(tags, func(tag int64) int32 {
				if tag < 1 || tag > int64(nodes) {
					return missing
				}
				return int32(tag - 1)
			})
		}, nil
	}
	postFor := func(tags []int64) *team.Post {
		const mixer = 0x9e3779b97f4a7c15
		return team.NewPost(m, team.Map(tags, func(tag int64) int32 { return int32(uint64(tag) * mixer >> 32 % uint64(m.Count)) }))
	}
	p := postFor(own)
	arrived, numbers := team.Send(p, slices.Clone(own)), team.Send(p, team.Count(first, first+len(own)))
	known := make(map[int64]int32, len(arrived))
	var err error
	var place int
	for i, tag := range arrived {
		if _, twice := known[tag]; twice && err == nil {
			err, place = fmt.Errorf("two nodes have the tag %d", tag), int(numbers[i])
		}
		known[tag] = numbers[i] + 1
	}
	return func(tags []int64) []int32 {
		p := postFor(tags)
		defer p.Drop()
		return team.Reply(p, scratch.Convert(team.Send(p, slices.Clone(tags)), func(tag int64) int32 { return known[tag] + missing }))
	}, team.Agree(m, err, place)
}

// Of returns the elements of a shape, and whether the file has any.
func (m *Mesh) Of(shape mesh.Shape) (Elements, bool) {
	if i := slices.IndexFunc(m.Elements, func(e Elements) bool { return e.Shape == shape }); i >= 0 {
		return m.Elements[i], true
	}
	return Elements{}, false
}

// Free frees all buffers of the mesh.
func (m *Mesh) Free() {
	m.Points.Free()
	for _, e := range m.Elements {
		e.Nodes.Free()
		e.labels.Free()
	}
}

// Len returns the number of elements.
func (e Elements) Len() int { return e.Nodes.Bounds().Len(0) }

// Tags makes a buffer with the tag of each element's physical group, and waits. That is the lowest if
// the element is in several, and 0 if it is in none.
func (e Elements) Tags(q *celerity.Queue) (buffer.Buffer1[int], error) {
	q.Helper()
	return byLabel(q, e, "tags", func(tags []int) int {
		if len(tags) == 0 {
			return 0
		}
		return tags[0]
	})
}

// In makes a buffer that says whether each element is in any of some physical groups, and waits. A
// group is given by its name, or by its tag in decimal, and must have the elements' dimension.
func (e Elements) In(q *celerity.Queue, groups ...string) (buffer.Buffer1[bool], error) {
	q.Helper()
	own := slices.DeleteFunc(slices.Clone(e.groups), func(g Group) bool { return g.Dimension != e.Shape.Dimension() })
	var wanted []int
	for _, name := range groups {
		named := slices.DeleteFunc(slices.Clone(own), func(g Group) bool { return g.Name != name || name == "" })
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(own), func(g Group) bool { return strconv.Itoa(g.Tag) != name })
		}
		if len(named) == 0 {
			return buffer.Buffer1[bool]{}, fmt.Errorf("the mesh has no physical group %q of dimension %d; it has %s", name, e.Shape.Dimension(), list(own))
		}
		wanted = append(wanted, team.Map(named, func(g Group) int { return g.Tag })...)
	}
	return byLabel(q, e, "members", func(tags []int) bool {
		return slices.ContainsFunc(tags, func(tag int) bool { return slices.Contains(wanted, tag) })
	})
}

func list(groups []Group) string {
	const most = 20
	names := team.Map(groups[:min(len(groups), most)], func(g Group) string { return strconv.Quote(cmp.Or(g.Name, strconv.Itoa(g.Tag))) })
	if len(groups) > most {
		names = append(names, "and more")
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// byLabel makes a buffer with a value for each element, which follows from the tags of its groups.
func byLabel[T any](q *celerity.Queue, e Elements, name string, value func(tags []int) T) (b buffer.Buffer1[T], err error) {
	q.Helper()
	if err := team.Usable(e.labels); err != nil {
		return b, err
	}
	if len(e.groups) > 0 && len(e.tags) == 1 { // the one combination of none
		return b, errors.New("the file names physical groups, but no element is in any; in version 2.2 Gmsh drops them under -save_all or Mesh.SaveAll, so save the mesh without that or in version 4.1")
	}
	values := team.Map(e.tags, value)
	err = team.Run(q, "the search for physical groups", func(m *team.Member) error {
		lo, hi := team.Even(m, e.Len()).Of(m)
		joined := team.Join(m, name+" of physical groups", scratch.Convert(team.Read(m, e.labels, lo, hi), func(label int32) T { return values[label] }))
		team.Do(m, func() { b = joined })
		return nil
	})
	return b, err
}
