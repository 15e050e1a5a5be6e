package mshfile

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func halves(count int) []int { return []int{0, count / 2, count} }

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("../../../gmsh/testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTextAsEditorsSaveItGivesTheSameMesh(t *testing.T) {
	for _, name := range []string{"plate-2.2.msh", "plate-4.1.msh"} {
		text := sample(t, name)
		want, _ := Read(strings.NewReader(text), halves)
		for _, variant := range []string{
			"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\n", " \n\n\t"), strings.TrimSpace(text),
			"$Comments\n$Nodes\n$EndComments\n" + text + "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$NodeData\n" + strings.Repeat("x", 50_000) + "\n$EndNodeData\n",
		} {
			if got, err := Read(strings.NewReader(variant), halves); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%.40q gives another mesh, or %v", variant, err)
			}
		}
	}
}

func TestAFaultIsNamedWithItsPlace(t *testing.T) {
	const head, nodes = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n", "$Nodes\n1\n1 0 0 0\n$EndNodes\n"
	const head4 = "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n"
	for text, want := range map[string]string{
		"":                                          "it is empty",
		"\x1f\x8b\x08":                              "compressed with gzip",
		"Point(1) = {0, 0, 0};":                     `line 1: a Gmsh file of version 2.2 or 4.1 starts with $MeshFormat, and this one with "Point(1)"`,
		"$MeshFormat\n4 0 8\n":                      `line 2: the format's version is "4"`,
		"$MeshFormat\n4.1 1 8\n1 2 3":               "the number 1 that shows the order of bytes",
		head + nodes:                                "no $Elements section",
		head + nodes + nodes:                        "line 8: there is a second $Nodes",
		head + "$Nodes\n3000000000\n":               "line 5: the number of nodes is 3000000000, and may be from 0 to 2147483647",
		head + "$Nodes\n2000000000\n1 0 0 0\n":      "line 7: the file ends where the tag of a node",
		head + "$Nodes\n1\n1 0 0\n$EndNodes\n":      "line 6: the line ends where a coordinate",
		head + "$Nodes\n1\n1 0,5 0 0\n":             "line 6: a coordinate has a comma",
		head + "$Nodes\n1\n1 nan 0 0\n":             `not "nan"`,
		head + "$Nodes\n1\n1 0 0 0\n2 0 0 0\n":      `$EndNodes should be here, not "2"`,
		head + "$Elements\n1\n1 9 0 1 2 3 4 5 6\n":  "line 6: an element has the type 9 (triangle of order 2)",
		head + "$Elements\n1\n1 2 0 1 2 3 4\n":      `there is "4" after an element`,
		head + "$Periodic\n":                        `where "$EndPeriodic" should be`,
		head4 + "$Nodes\n1 1 1 1\n0 1 0 2\n":        "is 2, and may be from 0 to 1",
		head4 + "$Nodes\n0 1 1 1\n$EndNodes\n":      "the blocks have 0 nodes, and the section announces 1",
		head4 + "$Elements\n1 1 1 1\n3 1 11 1\n":    "tetrahedron of order 2",
		head4 + "$Entities\n1 0 0 0\n1 0 0 0 999\n": "groups is 999, and may be from 0 to 64",
	} {
		if _, err := Read(strings.NewReader(text), halves); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAnElementThatIsRepeatedForAnotherGroupCountsOnceEvenIfReversed(t *testing.T) {
	const text = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n0\n$EndNodes\n$Elements\n5\n" +
		"1 1 2 5 1 1 2\n2 1 2 3 1 2 1\n3 1 2 5 1 2 1\n4 1 2 4 2 1 2\n5 1 2 4 2 2 3\n$EndElements\n"
	f, err := Read(strings.NewReader(text), func(count int) []int { return []int{0, count} })
	if err != nil {
		t.Fatal(err)
	}
	if lines := f.Parts[0].Elements[1]; !slices.Equal(lines.Tags, []int64{1, 4, 5}) || !slices.Equal(f.Labels[lines.Labels[0]], []int{3, 5}) {
		t.Errorf("the lines are %v, with the labels %v", lines, f.Labels)
	}
}

func TestNoFileThatIsCutShortIsTaken(t *testing.T) {
	for _, name := range []string{"plate-2.2.msh", "plate-2.2-binary.msh", "plate-4.1.msh", "plate-4.1-binary.msh"} {
		text := strings.TrimSpace(sample(t, name))
		for end := len(text) - 1; end >= 0; end -= 7 {
			if _, err := Read(strings.NewReader(text[:end]), halves); err == nil {
				t.Fatalf("%d of the %d bytes of %s are taken", end, len(text), name)
			}
		}
	}
}

// Whatever is taken has what its counts say, however it is dealt out.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"2.2", "2.2-binary", "4.1", "4.1-binary", "4.1-parts", "4.1-parametric"} {
		f.Add([]byte(sample(f, "plate-"+name+".msh")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data), halves)
		if err != nil {
			return
		}
		a, b := file.Parts[0], file.Parts[1]
		if len(a.Tags) != file.Nodes/2 || len(a.Points) != len(a.Tags) || len(a.Tags)+len(b.Points) != file.Nodes {
			t.Errorf("%d nodes are dealt out as %d and %d", file.Nodes, len(a.Tags), len(b.Tags))
		}
		for kind, count := range file.Counts {
			labels, nodes := slices.Concat(a.Elements[kind].Labels, b.Elements[kind].Labels), len(a.Elements[kind].Nodes)+len(b.Elements[kind].Nodes)
			if len(labels) != count || nodes != count*kinds[kind].nodes || count > 0 && int(slices.Max(labels)) >= len(file.Labels) {
				t.Errorf("%d elements of kind %d have %d nodes and the labels %v", count, kind, nodes, labels)
			}
		}
	})
}
