package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An omission is a part of the always-on checks that a program is compiled without.
type omission string

const (
	hashes    omission = "const Divergence, Misuse = false, true"
	allChecks omission = "const Divergence, Misuse = false, false"
)

// variantFlags returns the flags of go build that make a program's variant.
func (w *workshop) variantFlags(p program, binary string) ([]string, error) {
	var flags []string
	if p.counted {
		// The counters are written only if the main package has some too.
		flags = append(flags, "-covermode=atomic", "-coverpkg=./grid,./internal/model/region,./"+p.path)
	}
	if p.without == "" {
		return flags, nil
	}
	source, overlay := binary+".go", binary+".json"
	text, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(w.root, "internal/base/checks/checks.go"): source}})
	if err == nil {
		err = os.WriteFile(overlay, text, 0o666)
	}
	if err == nil {
		err = os.WriteFile(source, []byte("package checks\n\n"+p.without+"\n"), 0o666)
	}
	return append(flags, "-overlay", overlay), err
}

// regionOperations returns how many statements a counted program has executed
// in the packages of boxes, regions and region maps. Counting calls instead
// would miss a call that takes ever longer.
func regionOperations(ctx context.Context, counters string) (int64, error) {
	profile := filepath.Join(counters, "profile")
	if _, err := output(exec.CommandContext(ctx, "go", "tool", "covdata", "textfmt", "-i", counters, "-o", profile)); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(profile)
	if err != nil {
		return 0, err
	}
	var total int64
	for entry := range strings.Lines(string(text)) {
		var block string
		var statements, times int64
		if n, _ := fmt.Sscan(entry, &block, &statements, &times); n == 3 && !strings.Contains(block, "/bench/") {
			total += statements * times
		}
	}
	if total == 0 {
		return 0, fmt.Errorf("%s counts no statements", profile)
	}
	return total, nil
}
