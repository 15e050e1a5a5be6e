package dag

import (
	"fmt"
	"strings"
	"unicode"
)

// Dot prints the graph for Graphviz. It leaves out an edge that others imply.
func (g *Graph[K]) Dot() string { return Draw(g, "", len(g.nodes)) }

// Draw is Dot for the first nodes of a graph, under a title.
func Draw[K ~string](g *Graph[K], title string, most int) string {
	var text strings.Builder
	if most < len(g.nodes) {
		title += fmt.Sprintf(": the first %d of %d", most, len(g.nodes))
	}
	fmt.Fprintf(&text, "digraph {\n\tgraph [label=\"%s\" labelloc=t fontname=Helvetica fontsize=14 nodesep=0.2 ranksep=0.28 pad=0.15]\n", escape(title))
	text.WriteString("\tnode [shape=box style=\"rounded,filled\" fontname=Helvetica fontsize=10 color=\"#59636e\" penwidth=0.7 margin=\"0.1,0.05\" height=0.25]\n")
	text.WriteString("\tedge [arrowsize=0.55 color=\"#30363d\" penwidth=0.9]\n")
	reached := make([]int, len(g.nodes)+1) // by ID: the latest node that reaches it indirectly
	for _, n := range g.nodes[:min(most, len(g.nodes))] {
		lines := append([]string{fmt.Sprintf("%d %s", n.id, n.info.Kind)}, wrap(n.info.Label)...)
		for i, line := range lines {
			lines[i] = escape(line)
		}
		fmt.Fprintf(&text, "\t%d [label=\"%s\" %s]\n", n.id, strings.Join(lines, `\n`), look(string(n.info.Kind)))
		n.markIndirect(reached)
		for _, d := range n.deps {
			switch {
			case reached[d.id] == n.id:
			case isBookkeeping(string(n.info.Kind)) || isBookkeeping(string(d.info.Kind)):
				fmt.Fprintf(&text, "\t%d -> %d [style=dashed color=\"#9aa4af\" weight=0]\n", d.id, n.id)
			default:
				fmt.Fprintf(&text, "\t%d -> %d\n", d.id, n.id)
			}
		}
	}
	return text.String() + "}\n"
}

// markIndirect marks the nodes that n's dependencies depend on. It does not look
// through a horizon, which would hide the edges that carry data, nor far back.
func (n *Node[K]) markIndirect(reached []int) {
	const farthest = 512
	for open := append([]*Node[K]{}, n.deps...); len(open) > 0; open = open[1:] {
		if isBookkeeping(string(open[0].info.Kind)) && !isBookkeeping(string(n.info.Kind)) {
			continue
		}
		for _, d := range open[0].deps {
			if reached[d.id] != n.id && d.id > n.id-farthest {
				reached[d.id], open = n.id, append(open, d)
			}
		}
	}
}

func isBookkeeping(kind string) bool { return kind == "horizon" || kind == "epoch" }

// look gives the kinds of all three graphs the colours that a report gives them.
func look(kind string) string {
	fill := "#f0f2f4"
	switch kind {
	case "horizon", "epoch":
		return `style="rounded,dashed" color="#9aa4af" fontcolor="#59636e"`
	case "kernel", "execute", "launch", "library":
		fill = "#cfe3f5"
	case "push", "await", "send", "receive", "collective", "vendor":
		fill = "#fbd9c2"
	case "copy", "fill", "add", "resolve":
		fill = "#c9ebdf"
	case "host", "check", "combine", "fence", "signal":
		fill = "#f1d9e7"
	}
	return `fillcolor="` + fill + `"`
}

// wrap breaks a label at its line ends, and between the words of a long line.
func wrap(label string) (lines []string) {
	const width = 44
	for paragraph := range strings.Lines(label) {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && len(line)+len(word) >= width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimSpace(line + " " + word)
		}
		lines = append(lines, line)
	}
	return lines
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// escape keeps text from meaning anything to Graphviz, or to the SVG that it writes.
func escape(text string) string {
	return escaper.Replace(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text))
}
