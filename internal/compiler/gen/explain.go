package gen

import (
	"fmt"
	"io"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/cpucode"
	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// explain writes one kernel's part of `celerity gen -explain`.
func explain(w io.Writer, k *ir.Kernel, d *abi.Descriptor, notes []cpucode.Note) {
	for _, f := range k.Fields {
		switch {
		case f.Kind != ir.Write || f.Dims == 0:
		case d.Fields[f.Index].SetsAll:
			notes = append(notes, cpucode.Note{Access: f.Path, Text: "Every item sets its own element, so Write(OneToOne()) becomes Overwrite."})
		default:
			notes = append(notes, cpucode.Note{
				Access: f.Path,
				Text:   "Not every item sets its own element. Write fetches the old values, unless the submit proves that all of the region is set. Overwrite never does.",
			})
		}
	}
	// Each text is given once, with the accesses that it is about beneath it.
	var texts []string
	accesses := map[string][]string{}
	for _, n := range notes {
		if accesses[n.Text] == nil {
			texts = append(texts, n.Text)
		}
		accesses[n.Text] = append(accesses[n.Text], n.Access)
	}
	fmt.Fprintf(w, "kernel %s\n", k.Name)
	for _, text := range texts {
		fmt.Fprintf(w, "  %s\n", text)
		if list := strings.Join(accesses[text], ", "); list != "" {
			fmt.Fprintf(w, "    %s\n", list)
		}
	}
}
