package toolchain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// A Compiler is the C compiler as cgo calls it.
type Compiler struct {
	Command, CPPFlags, CFlags, LDFlags []string
}

// with returns the compiler with more flags after its own.
func (c Compiler) with(cppFlags, ldFlags []string) Compiler {
	c.CPPFlags, c.LDFlags = slices.Concat(c.CPPFlags, cppFlags), slices.Concat(c.LDFlags, ldFlags)
	return c
}

// loadFrom returns the flag by which a program finds the libraries of a folder when it
// starts. A folder of stubs gets none, since those would hide the real driver.
func loadFrom(folder string) []string {
	if folder == "" || filepath.Base(folder) == "stubs" {
		return nil
	}
	return []string{"-Wl,-rpath," + folder}
}

// Variables returns the entries of the environment that make Go use this compiler
// in place of another.
func (c Compiler) Variables(usual Compiler) (env []string) {
	set := func(name string, words, usual []string) {
		if !slices.Equal(words, usual) {
			env = append(env, name+"="+joinForGo(words))
		}
	}
	set("CC", c.Command, usual.Command)
	set("CGO_CPPFLAGS", c.CPPFlags, usual.CPPFlags)
	set("CGO_CFLAGS", c.CFlags, usual.CFlags)
	set("CGO_LDFLAGS", c.LDFlags, usual.LDFlags)
	return env
}

// joinForGo quotes as the go command reads: whole words, and with no escapes.
func joinForGo(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if strings.Contains(word, `"`) {
			quoted[i] = "'" + word + "'"
		} else if strings.ContainsAny(word, " \t'") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " ")
}

func words(line string) []string {
	if split, err := shellquote.Split(line); err == nil {
		return split
	}
	return strings.Fields(line)
}

// A GoEnv holds the variables of `go env` that decide how C is built.
type GoEnv struct {
	GOVERSION, GOFLAGS, CC                             string
	CGO_ENABLED, CGO_CPPFLAGS, CGO_CFLAGS, CGO_LDFLAGS string
}

// Compiler returns the compiler that a plain `go build` uses.
func (e GoEnv) Compiler() Compiler {
	return Compiler{words(e.CC), words(e.CGO_CPPFLAGS), words(e.CGO_CFLAGS), words(e.CGO_LDFLAGS)}
}

// A Prober tries things out, in a folder that it may write to.
type Prober struct {
	Context context.Context
	Folder  string
	Limit   time.Duration // of any one command
}

func (p Prober) run(args ...string) (string, error) {
	return process.Output(p.Context, p.Limit, nil, args...)
}

// GoEnv asks the go command. With an error it returns what the environment holds.
func (p Prober) GoEnv() (GoEnv, error) {
	env := GoEnv{
		CC: cmp.Or(os.Getenv("CC"), "cc"), CGO_ENABLED: os.Getenv("CGO_ENABLED"),
		CGO_CPPFLAGS: os.Getenv("CGO_CPPFLAGS"), CGO_CFLAGS: os.Getenv("CGO_CFLAGS"), CGO_LDFLAGS: os.Getenv("CGO_LDFLAGS"),
	}
	out, err := p.run("go", "env", "-json")
	if err == nil {
		err = json.Unmarshal([]byte(out), &env)
	}
	return env, err
}

// Build compiles and links a C program, and returns its path.
func (p Prober) Build(c Compiler, name, source string, flags ...string) (string, error) {
	path := filepath.Join(p.Folder, name)
	if err := os.WriteFile(path+".c", []byte(source), 0o666); err != nil {
		return "", err
	}
	command := slices.Concat(c.Command, c.CPPFlags, c.CFlags, []string{"-o", path, path + ".c"}, c.LDFlags, flags)
	if runtime.GOOS == "linux" {
		command = append(command, "-ldl")
	}
	if _, err := p.run(command...); err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), p.Folder+string(filepath.Separator), ""))
	}
	return path, nil
}

// try returns why a C program does not build, or nil.
func (p Prober) try(c Compiler, source string, flags ...string) error {
	_, err := p.Build(c, "probe", source, flags...)
	return err
}
