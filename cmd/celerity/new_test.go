//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	xmodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/tool/process"
	"github.com/celerity-go/celerity/internal/transport/mpi"
	"github.com/celerity-go/celerity/internal/transport/mpitest"
)

func checkout() string {
	root, _ := filepath.Abs("../..")
	return root
}

// inside returns the desk of a subfolder.
func (d *desk) inside(dir string) *desk { return &desk{d.T, d.path(dir), d.env} }

// tryModule does what `celerity new` promises will work at once. Unless it is to do all
// of that, it only generates the program's code and runs it.
func (d *desk) tryModule(program string, all bool) {
	d.Helper()
	d.run(true, "go", "generate", "./...")
	d.run(true, "go", "run", ".", "-size", "24")
	d.contains(d.read("heat.png"), "\x89PNG")
	if !all && !testenv.Full {
		return
	}
	d.run(true, "go", "vet", "./...")
	d.contains(d.run(true, "go", "test", "./..."), "ok")
	if mpi.Built {
		d.contains(d.run(true, "go", "tool", "celerity", "build", "-tags", "mpi"), "go build -tags mpi")
		result := mpitest.Job{Ranks: 2, Command: []string{d.path(program), "-size", "24", "-steps", "30", "-picture", d.path("heat.png")}}.MustRun(d.T)
		d.contains(result.Stdout, "is 0.81032820536048", "ranks: 2") // cos²(π/48) · (1 - 0.8 (1 - cos(π/24)))³⁰
	}
}

func TestNewMakesAModuleWithCurrentGeneratedCode(t *testing.T) {
	d := newDesk(t)
	d.set("GOPROXY=off")
	d.write("my heat/.gitignore", "mine\n")
	command := d.command("celerity", "new", d.path("my heat"))
	command.Dir = checkout() // how a binary that was built with -trimpath finds it
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	m := d.inside("my heat")
	m.equal(m.read(".gitignore"), "mine\n")
	m.contains(m.read(".gitattributes"), "celerity_gen* linguist-generated")
	m.contains(m.read("go.mod"), "module example.com/my-heat")
	m.equal(m.run(true, "go", "list", "-m", "-f", "{{.Dir}}", process.Module), checkout()+"\n")
	m.celerity(true, "gen -check")
	m.equal(m.run(true, "gofmt", "-l", "."), "")
	if testenv.Long {
		m.tryModule("my-heat", false)
		m.contains(m.run(true, "go", "tool", "celerity", "new", "../second"), "uses the checkout in "+checkout())
	}
}

func TestNewLeavesNothingBehindAndOverwritesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("full/main.go", "mine")
	d.write("work/go.work", "go 1.26.0\n")
	for line, want := range map[string]string{
		"":                 "give one folder",
		"full":             "already holds main.go",
		"full/main.go":     "not a directory",
		"-module a//b bad": "malformed",
		"work/bad":         "GOWORK=off",
	} {
		d.contains(d.celerity(false, "new "+line, "-library", checkout()), want)
	}
	d.contains(d.celerity(false, "new -library full bad"), "not a checkout")
	if d.has("bad") || d.has("work/bad") || d.read("full/main.go") != "mine" {
		t.Error("a command that failed has changed the folder")
	}
}

// Each way has a version of its own, so that neither is served by the other's download.
func TestAnInstalledVersionMakesAModuleThatUsesIt(t *testing.T) {
	if !testenv.Long {
		t.Skip("it builds the tool afresh")
	}
	modules := t.TempDir()
	for _, way := range []struct {
		name, version string
		publish       func(d *desk, source, version string)
	}{{"zip", "v0.7.1", (*desk).publishZip}, {"git", "v0.7.2", (*desk).publishGit}} {
		t.Run(way.name, func(t *testing.T) {
			d := newDesk(t)
			// The dependencies come from this machine's cache, and all goes to a cache of the test's own.
			downloads := filepath.Join(strings.TrimSpace(d.run(true, "go", "env", "GOMODCACHE")), "cache/download")
			d.set("GOPROXY=file://"+downloads, "GOSUMDB=off", "GOMODCACHE="+modules, "GOFLAGS=-modcacherw "+os.Getenv("GOFLAGS"), "GOBIN="+d.path("bin"))
			way.publish(d, copyOfCheckout(t), way.version)
			library := process.Module + "@" + way.version
			d.run(true, "go", "install", process.Module+"/cmd/celerity@"+way.version)
			d.contains(d.run(true, d.path("bin/celerity"), "new", "heat"), "uses "+library)

			m := d.inside("heat")
			m.equal(m.run(true, "go", "list", "-m", process.Module), process.Module+" "+way.version+"\n")
			m.tryModule("heat", way.name == "zip")
			m.contains(m.run(true, "go", "tool", "celerity", "new", "../second"), "uses "+library)
		})
	}
}

// copyOfCheckout returns a folder with the checkout's files, but no history or build output.
func copyOfCheckout(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, withoutOutput{os.DirFS(checkout())}); err != nil {
		t.Fatal(err)
	}
	return dir
}

type withoutOutput struct{ fs.FS }

func (w withoutOutput) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return dir == "." && (e.Name() == ".git" || e.Name() == "build") }), err
}

// publishZip serves the source from a module proxy in a folder.
func (d *desk) publishZip(source, version string) {
	var archive bytes.Buffer
	if err := zip.CreateFromDir(&archive, xmodule.Version{Path: process.Module, Version: version}, source); err != nil {
		d.Fatal(err)
	}
	proxy := &desk{T: d.T, dir: d.TempDir()}
	versions := process.Module + "/@v/"
	proxy.write(versions+version+".zip", archive.String())
	proxy.write(versions+version+".mod", (&desk{T: d.T, dir: source}).read("go.mod"))
	proxy.write(versions+version+".info", `{"Version": "`+version+`"}`)
	proxy.write(versions+"list", version+"\n")
	d.set("GOPROXY=file://" + proxy.dir + "," + strings.TrimSpace(d.run(true, "go", "env", "GOPROXY")))
}

// publishGit makes the source a repository, which git takes for the module's home.
func (d *desk) publishGit(source, version string) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(d.T, "%v", err)
	}
	d.write("gitconfig", fmt.Sprintf("[user]\nname = test\nemail = test@example.com\n[url %q]\ninsteadOf = https://%s\n", "file://"+source, process.Module))
	d.set("GIT_CONFIG_GLOBAL="+d.path("gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "GOPRIVATE="+process.Module)
	for _, line := range []string{"init", "add .", "commit -m release", "tag " + version} {
		d.run(true, "git", append([]string{"-C", source}, strings.Fields(line)...)...)
	}
}
