// Package toolchain finds out how to build a program for this machine: the build tags,
// the MPI's compiler wrapper, the GPUs' toolkits and Cray's GPU transport library.
//
// Variables and folders only suggest what to try. A part counts as found once a small C
// program builds with it, under the flags that cgo would use.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/celerity-go/celerity/internal/tool/process"
)

// Tags are the build tags that each switch on a part of the library.
var Tags = []string{"mpi", "cuda", "hip"}

// A State says how the search for a part ended.
type State int

const (
	Absent State = iota
	// Broken means that the machine is set up to have the part, and that it does not work.
	Broken
	Found
)

// A Part is what one tag needs.
type Part struct {
	Tag   string
	State State
	Text  string // where it is, or what is wrong
	// Libraries is the folder of a toolkit's libraries, unless they are in a usual place.
	Libraries string
}

// A Recipe is how to build with the parts that were found.
type Recipe struct {
	Parts    []Part
	Compiler Compiler
	// Notes say what else was done, or could not be.
	Notes []string

	usual        Compiler // that of a plain go build
	cuda13Header bool     // the folder with that header has to come first
}

// Part returns what a survey says of a tag.
func (r *Recipe) Part(tag string) Part {
	if i := slices.IndexFunc(r.Parts, func(p Part) bool { return p.Tag == tag }); i >= 0 {
		return r.Parts[i]
	}
	return Part{Tag: tag, Text: "it was not looked for, since CRAY_ACCEL_TARGET names other GPUs"}
}

// Tags returns the tags of the parts that were found.
func (r *Recipe) Tags() (tags []string) {
	for _, part := range r.Parts {
		if part.State == Found {
			tags = append(tags, part.Tag)
		}
	}
	return tags
}

// IsPlain reports whether `go build` needs nothing but the tags.
func (r *Recipe) IsPlain() bool { return !r.cuda13Header && r.Compiler.Variables(r.usual) == nil }

// Survey looks for every part that suits the machine.
func (p Prober) Survey(usual Compiler) *Recipe {
	tags := slices.Clone(Tags)
	if wanted := crayAccelerator(); wanted != "" {
		tags = []string{"mpi", wanted}
	}
	return p.find(usual, tags)
}

func (p Prober) find(usual Compiler, tags []string) *Recipe {
	r := &Recipe{Compiler: usual, usual: usual}
	p.replaceUnsuitable(r)
	if slices.Contains(tags, "mpi") {
		r.Parts = append(r.Parts, p.findMPI(r))
	}
	for _, t := range toolkits {
		if slices.Contains(tags, t.tag) {
			r.Parts = append(r.Parts, p.findToolkit(r, t))
		}
	}
	p.completeCrayMPICH(r)
	p.keepRounding(r)
	return r
}

// A Build is a go build for this machine.
type Build struct {
	*Recipe
	Env     []string // on top of this process's environment
	Command []string
}

// String returns the command with its variables, as a shell reads it.
func (b Build) String() string {
	return strings.TrimSpace(process.Assignments(b.Env) + " " + process.Join(b.Command...))
}

// Plan works out a build with some tags and further arguments of go build. It fails if a
// tag's part is missing. With survey it also adds the tag of each part that it finds, and
// fails if one is broken.
func Plan(ctx context.Context, tags []string, survey bool, args ...string) (Build, error) {
	folder, err := os.MkdirTemp("", "celerity-build-")
	if err != nil {
		return Build{}, err
	}
	defer os.RemoveAll(folder)
	p := Prober{ctx, folder, time.Minute}
	env, err := p.GoEnv()
	if err != nil {
		return Build{}, fmt.Errorf("go env: %w", err)
	}
	tags = slices.Concat(tags, tagsIn(env.GOFLAGS))
	named := slices.ContainsFunc(tags, isPart)

	b := Build{Command: []string{"go", "build"}}
	switch {
	case env.CGO_ENABLED != "1" && named:
		return Build{}, errors.New("MPI and GPUs need cgo, which is off: install gcc or clang, and see `celerity doctor`")
	case env.CGO_ENABLED != "1":
		b.Recipe = &Recipe{Notes: []string{"cgo is off, so there is no MPI and no GPU, and kernels run as plain Go: see `celerity doctor`"}}
	case survey && !named:
		b.Recipe = p.Survey(env.Compiler())
	default:
		b.Recipe = p.find(env.Compiler(), tags)
	}
	for _, part := range b.Parts {
		switch {
		case ctx.Err() != nil:
			return Build{}, context.Cause(ctx)
		case part.State != Found && named:
			return Build{}, fmt.Errorf("cannot build with the tag %s: %s", part.Tag, part.Text)
		case part.State == Broken:
			return Build{}, fmt.Errorf("cannot build with the tag %s: %s\nTo do without it, name the others with -tags, or use go build", part.Tag, part.Text)
		}
	}

	compiler := b.Compiler
	if b.cuda13Header {
		backend, err := p.run("go", "list", "-f", "{{.Dir}}", process.Module+"/backend/cuda")
		if err != nil {
			return Build{}, fmt.Errorf("run this in a module that uses Celerity: %w", err)
		}
		compiler.CPPFlags = slices.Insert(slices.Clone(compiler.CPPFlags), 0, "-I"+filepath.Join(strings.TrimSpace(backend), "compat"))
	}
	b.Env = compiler.Variables(b.usual)
	all := b.Tags()
	for _, tag := range tags {
		if !slices.Contains(all, tag) {
			all = append(all, tag)
		}
	}
	if len(all) > 0 {
		b.Command = append(b.Command, "-tags", strings.Join(all, ","))
	}
	b.Command = append(b.Command, args...)
	return b, nil
}

func isPart(tag string) bool { return slices.Contains(Tags, tag) }

// SplitTags reads the value of -tags as the go command does.
func SplitTags(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// tagsIn returns the tags in GOFLAGS, which a -tags on the command line would replace.
func tagsIn(goFlags string) (tags []string) {
	for flag := range strings.FieldsSeq(goFlags) {
		if list, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); ok {
			tags = SplitTags(list)
		}
	}
	return tags
}

// BuildProbe builds one of the library's own programs, with a list of tags, into a file.
func BuildProbe(ctx context.Context, tags, pkg, file string) error {
	b, err := Plan(ctx, SplitTags(tags), false, "-o", file, pkg)
	if err != nil {
		return err
	}
	command := process.Command(ctx, b.Command...)
	command.Env = append(os.Environ(), b.Env...)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the probe (%w); run this in a module that uses Celerity, and see `celerity doctor`\n%s", err, strings.TrimSpace(string(out)))
	}
	return nil
}
