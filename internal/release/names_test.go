package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/files/machinefile"
	runsettings "github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

func sortedLines(lines []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n") + "\n"
}

var (
	flagInHelp    = regexp.MustCompile(`(?m)^(?:  | {6}-|  -\w, -)(-\w[\w-]*)`)
	commandsInUse = regexp.MustCompile(`(?s)Available Commands:(.*?)\n\n`)
)

// commands lists the flags of the tool's commands and of the examples, as their help gives them.
func commands(t *testing.T) string {
	// The go command reads the source, so this test has to, or an old result would be reused.
	for dir, files := range sources(t) {
		if within(dir, "cmd", "examples") {
			eachImport(t, files, func(_, _ string) {})
		}
	}
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-tags="+testenv.Tags(), "-o", bin, "./cmd/...", "./examples/...")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var lines []string
	var describe func(words ...string)
	describe = func(words ...string) {
		command := exec.CommandContext(t.Context(), filepath.Join(bin, words[0]), append(words[1:], "-h")...)
		command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CELERITY_") })
		help, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v: %s", command, err, help)
		}
		name := strings.Join(words, " ")
		lines = append(lines, name)
		for _, match := range flagInHelp.FindAllSubmatch(help, -1) {
			lines = append(lines, fmt.Sprintf("%s %s", name, match[1]))
		}
		if match := commandsInUse.FindSubmatch(help); match != nil {
			for line := range strings.Lines(strings.TrimSpace(string(match[1]))) {
				describe(append(slices.Clip(words), strings.Fields(line)[0])...)
			}
		}
	}
	programs, err := os.ReadDir(bin)
	must(t, err)
	for _, program := range programs {
		describe(strings.TrimSuffix(program.Name(), ".exe"))
	}
	return sortedLines(slices.DeleteFunc(lines, regexp.MustCompile(` -?(h|help)$`).MatchString))
}

var choices = regexp.MustCompile(`the valid values are ([\w-]+(?:, [\w-]+)+)$`)

// settings lists the CELERITY_ variables and their words, as the errors for wrong ones give them.
func settings(t *testing.T) string {
	complaint := func(name string) string { return fmt.Sprint(runsettings.FromEnvironment([]string{name + "=?"}).Err) }
	lines := regexp.MustCompile(`CELERITY_\w+`).FindAllString(complaint("CELERITY_?"), -1)
	if len(lines) == 0 {
		t.Fatalf("no settings are listed in %q", complaint("CELERITY_?"))
	}
	for _, name := range lines {
		if match := choices.FindStringSubmatch(complaint(name)); match != nil {
			for value := range strings.SplitSeq(match[1], ", ") {
				lines = append(lines, name+"="+value)
			}
		}
	}
	for _, machine := range machinefile.Names() {
		lines = append(lines, "CELERITY_MACHINE="+machine)
	}
	return sortedLines(lines)
}
