// Package scaffold is `celerity new`: it makes a module with a small simulation.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/celerity-go/celerity/internal/compiler/gen"
	"github.com/celerity-go/celerity/internal/tool/process"
)

//go:embed all:template
var templates embed.FS

var (
	notInPaths   = regexp.MustCompile(`[^\w.-]+`)
	majorVersion = regexp.MustCompile(`^v[0-9]+$`)
)

// DefaultModule returns a module path for a directory. It has a domain, so that
// no name clashes with a package of the standard library.
func DefaultModule(dir string) string {
	if whole, err := filepath.Abs(dir); err == nil {
		dir = whole
	}
	name := strings.Trim(notInPaths.ReplaceAllString(filepath.Base(dir), "-"), ".-")
	if name == "" || majorVersion.MatchString(name) {
		name = "heat"
	}
	return "example.com/" + name
}

// ProgramName returns the name that `go build` gives a module's program.
func ProgramName(module string) string {
	if parent, last := path.Split(module); parent != "" && majorVersion.MatchString(last) {
		return path.Base(parent)
	}
	return path.Base(module)
}

// Create makes the module, with its generated code, in a directory that is new or
// has only hidden files. If it fails, it leaves the directory as it was.
func Create(dir, module string, library Library) (err error) {
	before, err := os.ReadDir(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return err
	}
	for _, entry := range before {
		if !strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("%s already holds %s: give a new or an empty folder", dir, entry.Name())
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			undo(dir, before, isNew)
		}
	}()
	if err := library.wire(dir, module); err != nil {
		return err
	}
	if err := writeSources(dir, module); err != nil {
		return err
	}
	files, err := gen.Generate(dir, ".")
	if err != nil {
		return err
	}
	return files.Write()
}

func undo(dir string, before []fs.DirEntry, isNew bool) {
	now, _ := os.ReadDir(dir)
	for _, entry := range now {
		if !slices.ContainsFunc(before, func(old fs.DirEntry) bool { return old.Name() == entry.Name() }) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	if isNew {
		os.Remove(dir)
	}
}

func writeSources(dir, module string) error {
	all, err := template.ParseFS(templates, "template/*")
	if err != nil {
		return err
	}
	for _, t := range all.Templates() {
		target := filepath.Join(dir, strings.TrimSuffix(t.Name(), ".tmpl"))
		if _, err := os.Lstat(target); err == nil {
			continue // a .gitignore or .gitattributes of the user's
		}
		var text bytes.Buffer
		if err := t.Execute(&text, struct{ Name, Library string }{ProgramName(module), process.Module}); err != nil {
			return err
		}
		if err := os.WriteFile(target, text.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
}
