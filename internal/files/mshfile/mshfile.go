// Package mshfile reads Gmsh's .msh files of the versions 2.2 and 4.1, as text and binary.
package mshfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/files/scanner"
)

// These are the limits of a file, beside those of package scanner.
const (
	MaxCount     = math.MaxInt32 // nodes, and elements
	MaxEntities  = 1 << 20       // and names of groups, and combinations of groups
	MaxGroupsOf  = 64            // one entity or element
	maxOtherTags = 1 << 16       // of an element in version 2.2
)

// Kinds is the number of the kinds of element that are read. They count from 0, in the order of mesh.Shape.
const Kinds = 8

// kinds has Gmsh's type, the dimension and the number of nodes of each.
var kinds = [Kinds]struct{ number, dimension, nodes int }{
	{15, 0, 1}, {1, 1, 2}, {2, 2, 3}, {3, 2, 4}, {4, 3, 4}, {5, 3, 8}, {6, 3, 6}, {7, 3, 5},
}

// A File is what all ranks know of a file, and some parts of the rest.
type File struct {
	Nodes  int
	Counts [Kinds]int // of elements
	Groups []Group    // sorted
	// Labels has each combination of groups that an element is in: their tags, the lowest first.
	Labels [][]int
	Parts  []Part
}

// A Group is a physical group. Its name may be empty.
type Group struct {
	Dimension, Tag int
	Name           string
}

// A Part is a run of the file's nodes, and one of its elements.
type Part struct {
	Tags     []int64
	Points   [][3]float64
	Elements [Kinds]Elements
}

// Elements are some of one kind.
type Elements struct {
	Tags   []int64
	Nodes  []int64 // their tags, element by element
	Labels []int32 // indices of File.Labels
}

// An entity is a part of the geometry, or a physical group.
type entity struct{ dimension, tag int64 }

type reader struct {
	*scanner.Scanner
	File
	keep func(count int) []int

	version2  bool
	order     binary.ByteOrder // nil in a text file
	sizeBytes int
	entities  map[entity]int32 // their labels
	names     map[entity]string
	labels    map[string]int32
	// The current section is dealt out to the parts by these cuts. Seen counts its records.
	cuts       []int
	seen, part int
}

// Read checks all of a file, and keeps some of it. Part i has the nodes from cuts[i] up to cuts[i+1],
// where cuts is the result of keep for their number, and likewise the elements.
func Read(in io.Reader, keep func(count int) (cuts []int)) (File, error) {
	r := &reader{Scanner: scanner.New(in), keep: keep, entities: map[entity]int32{}, names: map[entity]string{}, labels: map[string]int32{}}
	r.Parts = make([]Part, len(keep(0))-1)
	r.label(0, nil) // so that 0 stands for no group
	found := map[string]bool{}
	for r.SkipBlankLines(); !r.AtEnd(); r.SkipBlankLines() {
		word := r.Word()
		name, isSection := strings.CutPrefix(string(word), "$")
		read := r.readerOf(name)
		switch {
		case !found["MeshFormat"] && (!isSection || name != "MeshFormat" && name != "Comments"):
			r.Failf("a Gmsh file of version 2.2 or 4.1 starts with $MeshFormat, and this one with %s", scanner.Quote(word))
		case !isSection || strings.HasPrefix(name, "End"):
			r.Lacks("the start of a section, such as $Nodes,", word)
		case name == "ParametricNodes":
			r.Failf("$ParametricNodes cannot be read: save the mesh in version 4.1, or without parametric coordinates")
		case read == nil || name == "MeshFormat" && found[name]: // data that has been appended repeats the format
			r.skipSection(name)
		case found[name]:
			r.Failf("there is a second $%s section, and a file may hold only one mesh", name)
		case found["Elements"] && strings.HasSuffix(name, "Entities"):
			r.Failf("$%s comes after $Elements, whose groups it gives", name)
		default:
			r.EndLine("$" + name)
			read()
			r.endSection(name)
		}
		if read != nil {
			found[name] = true
		}
	}
	for _, name := range []string{"MeshFormat", "Nodes", "Elements"} {
		if r.OK() && !found[name] {
			return File{}, errors.New("it has no $" + name + " section, and so no mesh")
		}
	}
	for e, name := range r.names {
		r.Groups = append(r.Groups, Group{int(e.dimension), int(e.tag), name})
	}
	slices.SortFunc(r.Groups, func(a, b Group) int { return cmp.Or(a.Dimension-b.Dimension, cmp.Compare(a.Tag, b.Tag)) })
	return r.File, r.Err()
}

// readerOf returns the method that reads a section, or nil if that is skipped.
func (r *reader) readerOf(section string) func() {
	switch {
	case section == "MeshFormat":
		return r.readFormat
	case section == "PhysicalNames":
		return r.readNames
	case section == "Nodes" && r.version2:
		return r.readNodes2
	case section == "Elements" && r.version2:
		return r.readElements2
	case r.version2:
	case section == "Entities":
		return func() { r.readEntities(false) }
	case section == "PartitionedEntities":
		return r.readPartitions
	case section == "Nodes":
		return r.readNodes4
	case section == "Elements":
		return r.readElements4
	}
	return nil
}

func (r *reader) skipSection(name string) {
	for r.SkipLine(); r.OK() && string(r.Word()) != "$End"+name; r.SkipLine() {
		if r.AtEnd() {
			r.Lacks(scanner.Quote([]byte("$End"+name)), nil)
		}
	}
	r.SkipLine()
}

func (r *reader) endSection(name string) {
	r.SkipBlankLines()
	if word := r.Word(); string(word) != "$End"+name {
		r.Lacks("after all that the section announces, $End"+name, word)
	}
	r.EndLine("$End" + name)
}

func (r *reader) readFormat() {
	r.SkipBlankLines()
	version := r.Word()
	r.version2 = slices.Contains([]string{"2", "2.0", "2.1", "2.2"}, string(version))
	if !r.version2 && string(version) != "4.1" {
		r.Failf("the format's version is %s, and 2.2 and 4.1 can be read: convert the file with `gmsh FILE -save -format msh41`", scanner.Quote(version))
	}
	isBinary := r.Int("the type of file") != 0
	r.sizeBytes = int(r.Int("the size of a number"))
	if isBinary && r.sizeBytes != 8 && (r.version2 || r.sizeBytes != 4) {
		r.Failf("the size of a number is %d bytes, which Gmsh does not write", r.sizeBytes)
	}
	if r.EndLine("the format"); !isBinary {
		return
	}
	r.Binary = true
	switch string(r.Bytes(4, "the number 1")) {
	case "\x01\x00\x00\x00":
		r.order = binary.LittleEndian
	case "\x00\x00\x00\x01":
		r.order = binary.BigEndian
	default:
		r.Failf("the format says binary, but the number 1 that shows the order of bytes does not follow")
	}
}

// readNames reads a section that is text in a binary file too.
func (r *reader) readNames() {
	for range r.textCount("the number of names", MaxEntities) {
		if r.SkipBlankLines(); !r.OK() {
			return
		}
		group := entity{r.Int("the dimension of a group"), r.Int("the tag of a group")}
		name := r.Rest()
		if len(name) >= 2 && name[0] == '"' && name[len(name)-1] == '"' {
			name = name[1 : len(name)-1]
		}
		r.names[group] = name
	}
}

// textCount reads a line of text with one count.
func (r *reader) textCount(what string, limit int) int {
	r.SkipBlankLines()
	count := r.limited(r.Int(what), what, limit)
	r.EndLine(what)
	return count
}

func (r *reader) limited(count int64, what string, limit int) int {
	if count < 0 || count > int64(limit) {
		r.Failf("%s is %d, and may be from 0 to %d", what, count, limit)
		return 0
	}
	return int(count)
}

// begin and end enclose a record, which in a text file is a line.
func (r *reader) begin() {
	if r.order == nil {
		r.SkipBlankLines()
	}
}

func (r *reader) end(held string) {
	if r.order == nil {
		r.EndLine(held)
	}
}

// integer reads what the format calls an int, and size what it calls a size_t.
func (r *reader) integer(what string) int64 {
	if r.order == nil {
		return r.Int(what)
	}
	return int64(int32(r.order.Uint32(r.Bytes(4, what))))
}

func (r *reader) size(what string) int64 {
	if r.order == nil || r.sizeBytes == 4 {
		return r.integer(what)
	}
	return int64(r.order.Uint64(r.Bytes(8, what)))
}

func (r *reader) count(what string, limit int) int { return r.limited(r.size(what), what, limit) }

func (r *reader) point() (p [3]float64) {
	const what = "a coordinate"
	for a := range p {
		if r.order == nil {
			p[a] = r.Float(what)
		} else if p[a] = math.Float64frombits(r.order.Uint64(r.Bytes(8, what))); p[a]*0 != 0 {
			r.Failf("%s is %v", what, p[a])
		}
	}
	return p
}

// skipFloats passes over numbers that need not be finite.
func (r *reader) skipFloats(count int, what string) {
	for range count {
		if r.order != nil {
			r.Bytes(8, what)
		} else if len(r.Word()) == 0 {
			r.Lacks(what, nil)
		}
	}
}

// deal begins a section of so many records.
func (r *reader) deal(count int) { r.cuts, r.seen, r.part = r.keep(count), 0, -1 }

// next returns the part that keeps the next record, or nil.
func (r *reader) next() *Part {
	for r.part+1 < len(r.cuts) && r.seen >= r.cuts[r.part+1] {
		r.part++
	}
	if r.seen++; r.part < 0 || r.part >= len(r.Parts) {
		return nil
	}
	return &r.Parts[r.part]
}

// label returns the number of a combination of groups, and notes the groups.
func (r *reader) label(dimension int64, tags []int64) int32 {
	var own []int
	for _, tag := range tags {
		// A sign says which way the elements face, and 0 stands for no group.
		if tag == 0 {
			continue
		}
		group := entity{dimension, max(tag, -tag)}
		if _, named := r.names[group]; !named {
			r.names[group] = ""
		}
		own = append(own, int(group.tag))
	}
	slices.Sort(own)
	own = slices.Compact(own)
	key := fmt.Sprint(own)
	if _, known := r.labels[key]; !known {
		r.labels[key], r.Labels = int32(len(r.Labels)), append(r.Labels, own)
	}
	if max(len(r.Labels), len(r.names)) > MaxEntities {
		r.Failf("there are more groups, or combinations of them, than the limit of %d", MaxEntities)
	}
	return r.labels[key]
}

// otherTypes names the commonest of the types that are not read.
var otherTypes = map[int64]string{
	8: "line of order 2", 9: "triangle of order 2", 10: "quadrangle of order 2", 11: "tetrahedron of order 2", 12: "hexahedron of order 2",
	13: "prism of order 2", 14: "pyramid of order 2", 16: "quadrangle of order 2 with 8 nodes", 17: "hexahedron of order 2 with 20 nodes",
	18: "prism of order 2 with 15 nodes", 19: "pyramid of order 2 with 13 nodes", 20: "triangle of order 3 with 9 nodes", 21: "triangle of order 3",
	22: "triangle of order 4 with 12 nodes", 23: "triangle of order 4", 24: "triangle of order 5 with 15 nodes", 25: "triangle of order 5",
	26: "line of order 3", 27: "line of order 4", 28: "line of order 5", 29: "tetrahedron of order 3", 30: "tetrahedron of order 4",
	31: "tetrahedron of order 5", 34: "polygon", 35: "polyhedron", 36: "quadrangle of order 3", 37: "quadrangle of order 4",
	92: "hexahedron of order 3", 93: "hexahedron of order 4", 140: "trihedron",
}

// kindOf returns the kind of one of Gmsh's types.
func (r *reader) kindOf(number int64) int {
	for kind := range kinds {
		if int64(kinds[kind].number) == number {
			return kind
		}
	}
	r.Failf("an element has the type %d (%s), and only points, lines, triangles, quadrangles, tetrahedra, hexahedra, prisms and pyramids of order 1 can be read",
		number, cmp.Or(otherTypes[number], "of a high order, or unknown"))
	return 0
}

// An element is one that has been read.
type element struct {
	kind   int
	tag    int64
	entity int64 // only in version 2.2
	nodes  [8]int64
}

func (r *reader) add(to *Part, e *element, label int32) {
	if r.Counts[e.kind]++; to != nil {
		own := &to.Elements[e.kind]
		own.Tags, own.Labels = scratch.Append(own.Tags, e.tag), scratch.Append(own.Labels, label)
		own.Nodes = scratch.Append(own.Nodes, e.nodes[:kinds[e.kind].nodes]...)
	}
}
