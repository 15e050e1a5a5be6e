package gmsh_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/gmsh"
	"github.com/celerity-go/celerity/mesh"
)

func Example() {
	err := celerity.Run(context.Background(), func(q *celerity.Queue) error {
		m, err := gmsh.Load(q, "testdata/plate-4.1.msh")
		if err != nil {
			return err
		}
		for _, e := range m.Elements {
			fmt.Println(e.Shape, e.Len())
		}
		lines, _ := m.Of(mesh.Line)
		inlet, err := lines.In(q, "the inlet")
		if err != nil {
			return err
		}
		values, err := celerity.Fence(q, inlet).Wait()
		fmt.Println(values)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// line 10
	// triangle 14
	// quadrangle 4
	// [false false false false false false false false true true]
}

func fence[T any](q *celerity.Queue, b buffer.Of[T]) []T {
	values, err := celerity.Fence(q, b).Wait()
	q.Fail(err)
	return values
}

// measure returns the length or the area of the elements in a group, by the shoelace formula.
func measure(q *celerity.Queue, m *gmsh.Mesh, dimension int, group string) (size float64) {
	points := fence(q, m.Points)
	for _, e := range m.Elements {
		if e.Shape.Dimension() != dimension {
			continue
		}
		members, err := e.In(q, group)
		q.Fail(err)
		in := fence(q, members)
		for i, nodes := range slices.Collect(slices.Chunk(fence(q, e.Nodes), e.Shape.Corners())) {
			for j := 0; in[i] && j < len(nodes); j++ {
				if a, b := points[nodes[j]], points[nodes[(j+1)%len(nodes)]]; dimension == 1 {
					size += math.Hypot(a[0]-b[0], a[1]-b[1]) / 2
				} else {
					size += (a[0]*b[1] - a[1]*b[0]) / 2
				}
			}
		}
	}
	return math.Round(size*1e9) / 1e9
}

func TestEveryFormThatGmshWritesGivesTheSameShapesAndGroups(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.msh")
	for i, path := range paths {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			m, err := gmsh.Load(q, path)
			if err != nil {
				return err
			}
			defer m.Free()
			if diff := cmp.Diff([]gmsh.Group{{1, 1, "the inlet"}, {1, 2, "walls"}, {2, 1, "steel"}, {2, 7, "plate"}, {2, 9, ""}}, m.Groups); diff != "" {
				t.Error(path, diff)
			}
			got := []float64{measure(q, m, 1, "the inlet"), measure(q, m, 1, "walls"), measure(q, m, 2, "steel"), measure(q, m, 2, "plate"), measure(q, m, 2, "9")}
			if !slices.Equal(got, []float64{1, 4, 1, 2, 1}) {
				t.Errorf("the groups of %s measure %v", path, got)
			}
			quadrangles, _ := m.Of(mesh.Quadrangle)
			if _, err := quadrangles.In(q, "walls"); err == nil || !strings.Contains(err.Error(), `it has "steel", "plate", "9"`) {
				t.Errorf("a group of lines gives %v", err)
			}
			tags, err := quadrangles.Tags(q)
			if got := fence(q, tags); !slices.Equal(got, []int{7, 7, 7, 7}) {
				t.Errorf("the quadrangles of %s have the tags %v", path, got)
			}
			return err
		}, celerity.WithRanks(1+i%3), celerity.WithDevices(1+i%2))
		if err != nil {
			t.Error(err)
		}
	}
	if len(paths) != 6 {
		t.Errorf("the samples are %v", paths)
	}
}

func TestTagsBecomeNumbersInTheOrderOfTheFile(t *testing.T) {
	dir := t.TempDir()
	file := func(name, nodes, element string) string {
		path := filepath.Join(dir, name)
		text := "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n2 1 \"lost\"\n$EndPhysicalNames\n$Nodes\n3\n%s 0 0 0\n%s 1 0 0\n%s 0 1 0\n$EndNodes\n$Elements\n1\n44 2 0 %s\n$EndElements\n"
		tags := strings.Fields(nodes)
		if err := os.WriteFile(path, fmt.Appendf(nil, text, tags[0], tags[1], tags[2], element), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	good := file("good", "9000000000 5 7", "5 7 9000000000")
	bad := map[string]string{
		file("twice", "5 7 5", "5 7 5"):  "two nodes have the tag 5",
		file("absent", "5 7 6", "5 7 8"): "the triangle with the tag 44 has the node 8, which is not in $Nodes",
		file("beyond", "1 2 3", "1 0 4"): "has the node 0,",
		dir:                              "not a regular file",
	}
	for _, ranks := range []int{1, 4} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			for _, path := range []string{filepath.Join(dir, "twice"), filepath.Join(dir, "absent"), filepath.Join(dir, "beyond"), dir} {
				if _, err := gmsh.Load(q, path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), bad[path]) {
					t.Errorf("got %v, want %q", err, bad[path])
				}
			}
			if _, err := gmsh.Load(q, filepath.Join(dir, "none")); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a missing file gives %v", err)
			}
			m, err := gmsh.Load(q, good)
			if err != nil {
				return err
			}
			if got := fence(q, m.Elements[0].Nodes); !slices.Equal(got, []int32{1, 2, 0}) {
				t.Errorf("the corners are %v", got)
			}
			if _, err := m.Elements[0].In(q, "lost"); err == nil || !strings.Contains(err.Error(), "-save_all") {
				t.Errorf("a group that the file has lost gives %v", err)
			}
			return nil
		}, celerity.WithRanks(ranks))
		if err != nil {
			t.Error(err)
		}
	}
}
