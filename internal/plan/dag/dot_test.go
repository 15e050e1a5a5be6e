package dag

import (
	"encoding/xml"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

func TestADrawingHasTheEdgesThatOthersDoNotImply(t *testing.T) {
	var g Graph[string]
	for _, n := range []struct {
		kind string
		deps []int
	}{{"launch", nil}, {"launch", []int{1}}, {"launch", []int{1, 2}}, {"horizon", []int{2, 3}}, {"send", []int{3, 4}}, {"launch", []int{5}}} {
		Add(&g, Info[string]{Kind: n.kind}, n.deps)
	}
	text := Draw(&g, "Steps", 5)
	if got, want := regexp.MustCompile(`\d -> \d`).FindAllString(text, -1), []string{"1 -> 2", "2 -> 3", "3 -> 4", "3 -> 5", "4 -> 5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !strings.Contains(text, "Steps: the first 5 of 6") {
		t.Error(text)
	}
}

func TestGraphvizShowsNamesAsTheyAre(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil {
		testenv.Missing(t, "needs Graphviz")
	}
	names := map[string]string{"bell\a\xff": "bell\ufffd\ufffd"}
	for _, name := range []string{`<b>x</b>`, `a"]; 9 [label="b`, `\N\l\G\`, `=SUM(A1)`, `&lt; & 'é'`, `{a|b}`} {
		names[name] = name
	}
	var g Graph[string]
	for name := range names {
		Add(&g, Info[string]{Kind: "launch", Label: name}, nil)
	}
	dot := exec.Command("dot", "-Tsvg")
	dot.Stdin = strings.NewReader(g.Dot())
	svg, err := dot.Output()
	var picture struct {
		Texts []string `xml:"g>g>text"`
	}
	if err != nil || xml.Unmarshal(svg, &picture) != nil || len(picture.Texts) != 2*len(names) {
		t.Fatalf("%v\n%s", err, svg)
	}
	for _, want := range names {
		if !slices.Contains(picture.Texts, want) {
			t.Errorf("%q is not among %q", want, picture.Texts)
		}
	}
}
