package scaffold

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// A Library is a copy of Celerity that a module can depend on. The fields are
// those of `go mod download -json`.
type Library struct {
	Dir string
	// These are empty for a checkout. Path is another than ours for a fork.
	Path, Version, Sum, GoModSum string
}

// String says where the library is from.
func (l Library) String() string {
	if l.Version == "" {
		return "the checkout in " + l.Dir
	}
	return l.Path + "@" + l.Version
}

// Checkout returns the library in a directory.
func Checkout(dir string) (Library, error) {
	whole, err := filepath.Abs(dir)
	if err != nil {
		return Library{}, err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return Library{}, errNoGo
	}
	if file, err := readGoMod(whole); err != nil || file.Module.Path != process.Module {
		return Library{}, fmt.Errorf("%s is not a checkout of Celerity: it has no go.mod for %s", dir, process.Module)
	}
	return Library{Dir: whole}, nil
}

var errNoGo = errors.New("cannot find the go command: install Go, and put it on the PATH")

// Origin returns the library that this process was built from.
func Origin() (Library, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return Library{}, errNoGo
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		if m := published(build); m != nil {
			return download(m.Path + "@" + m.Version)
		}
	}
	// A binary knows where its source was, unless it was built with -trimpath.
	if _, source, _, _ := runtime.Caller(0); filepath.IsAbs(source) {
		if l, err := Checkout(filepath.Join(source, "../../../..")); err == nil {
			return l, nil
		}
	}
	// `go tool` and `go run` are called inside a module that knows, and `go build`
	// often leaves the binary in one.
	binary, _ := os.Executable()
	for _, dir := range []string{filepath.Dir(binary), "."} {
		var m struct {
			Dir, Version string
			Replace      *struct{ Version string }
		}
		err := goJSON(dir, &m, "list", "-mod=readonly", "-m", "-json", process.Module)
		if err == nil && m.Dir != "" && (m.Version == "" || m.Replace != nil && m.Replace.Version == "") {
			return Library{Dir: m.Dir}, nil
		}
	}
	return Library{}, errors.New("cannot find the checkout that this tool was built from, which has moved or was hidden by -trimpath: give it with -library DIR")
}

// published returns the module version that a binary has the library from, or nil
// if it has it from a directory.
func published(build *debug.BuildInfo) *debug.Module {
	m := process.Library(build)
	if m != nil && m.Replace != nil {
		m = m.Replace
	}
	if m == nil || !strings.HasPrefix(m.Version, "v") {
		return nil
	}
	// A checkout's version is made up from its commit. A vendored module has no sum either.
	for _, setting := range build.Settings {
		if setting.Key == "vcs" && m == &build.Main && m.Sum == "" {
			return nil
		}
	}
	return m
}

func download(version string) (l Library, err error) {
	outside, err := os.MkdirTemp("", "celerity-new-")
	if err != nil {
		return l, err
	}
	defer os.RemoveAll(outside)
	err = goJSON(outside, &l, "mod", "download", "-json", version)
	if err != nil {
		return l, fmt.Errorf("cannot get %s, which this tool was built from; a checkout can be given with -library DIR: %w", version, err)
	}
	return l, nil
}

// goMod is what `go mod edit -json` prints.
type goMod struct {
	Module  struct{ Path string }
	Go      string
	Require []struct{ Path, Version string }
}

func readGoMod(dir string) (file goMod, err error) {
	err = goJSON("", &file, "mod", "edit", "-json", filepath.Join(dir, "go.mod"))
	return file, err
}

// wire writes go.mod and go.sum. They repeat the library's own requirements, so
// that they are complete without `go mod tidy`, which needs the network.
func (l Library) wire(dir, module string) error {
	file, err := readGoMod(l.Dir)
	if err != nil {
		return err
	}
	sums, err := os.ReadFile(filepath.Join(l.Dir, "go.sum"))
	if err != nil {
		return err
	}
	version, replacement := "v0.0.0", ""
	switch l.Path {
	case "":
		replacement = strconv.Quote(l.Dir)
	case process.Module:
		version = l.Version
	default:
		replacement = l.Path + " " + l.Version
	}
	if l.Version != "" {
		sums = fmt.Appendf(sums, "%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", l.Path, l.Version, l.Sum, l.GoModSum)
	}
	text := fmt.Sprintf("module %q\n\ngo %s\n\ntool %s/cmd/celerity\n\nrequire %[3]s %s\n\nrequire (\n", module, file.Go, process.Module, version)
	for _, r := range file.Require {
		text += fmt.Sprintf("\t%s %s // indirect\n", r.Path, r.Version)
	}
	text += ")\n"
	if replacement != "" {
		text += fmt.Sprintf("\nreplace %s => %s\n", process.Module, replacement)
	}
	// This is only for the go command's verdict on the module's path.
	if _, err := goCommand(dir, "mod", "init", "--", module); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "go.mod"), []byte(text), 0o666), os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666)); err != nil {
		return err
	}
	if _, err := goCommand(dir, "mod", "edit", "-fmt"); err != nil {
		return err
	}
	return checkWorkspace(dir)
}

// checkWorkspace refuses a place where the go command would ignore the module.
func checkWorkspace(dir string) error {
	out, err := goCommand(dir, "env", "GOWORK")
	if work := string(bytes.TrimSpace(out)); work != "" && work != "off" {
		return fmt.Errorf("%s is inside the workspace %s: run this with GOWORK=off, and then add the module with `go work use`", dir, work)
	}
	return err
}

func goCommand(dir string, args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Dir = dir
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, errors.New(strings.TrimSpace(string(exit.Stderr) + string(out)))
	}
	return out, err
}

func goJSON[T any](dir string, into *T, args ...string) error {
	out, err := goCommand(dir, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}
