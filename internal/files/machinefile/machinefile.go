// Package machinefile reads and writes the TOML files that describe machines to
// the simulator, and holds those of some well-known clusters.
package machinefile

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/celerity-go/celerity/internal/files/textfile"
	"github.com/celerity-go/celerity/internal/model/machine"
)

// Version is that of the format.
const Version = 1

//go:embed machines/*.toml
var builtIn embed.FS

// Names lists the machines that need no file.
func Names() (names []string) {
	files, _ := builtIn.ReadDir("machines")
	for _, f := range files {
		names = append(names, strings.TrimSuffix(f.Name(), ".toml"))
	}
	return names
}

// Text returns the file of a built-in machine, or else the file at a path.
func Text(nameOrPath string) ([]byte, error) {
	if text, err := builtIn.ReadFile("machines/" + strings.ToLower(nameOrPath) + ".toml"); err == nil {
		return text, nil
	}
	text, err := textfile.Read(nameOrPath, mostMiB)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor one of the machines %s", nameOrPath, strings.Join(Names(), ", "))
	}
	return text, err
}

// Load returns a built-in machine, or else the one in the file at a path.
func Load(nameOrPath string) (*machine.Model, error) {
	text, err := Text(nameOrPath)
	if err != nil {
		return nil, err
	}
	m, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return m, nil
}

// Parse reads the text of a machine file.
func Parse(text []byte) (*machine.Model, error) {
	if err := checkKeys(text); err != nil {
		return nil, err
	}
	// The version comes first, since it decides what the rest means.
	var head struct{ Version int }
	if _, err := toml.NewDecoder(bytes.NewReader(text)).Decode(&head); err != nil {
		return nil, err
	}
	switch {
	case head.Version == 0:
		return nil, fmt.Errorf("version is missing: a machine file starts with the line version = %d", Version)
	case head.Version != Version:
		return nil, fmt.Errorf("the file has version %d, and this release reads version %d", head.Version, Version)
	}
	var file struct {
		Version int
		machine.Model
	}
	meta, err := toml.NewDecoder(bytes.NewReader(text)).Decode(&file)
	if err != nil {
		return nil, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fmt.Errorf("%s is not a key of a machine file; docs/simulator.md lists them", unknown[0])
	}
	return &file.Model, file.Check()
}
