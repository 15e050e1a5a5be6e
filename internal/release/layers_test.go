package release

import (
	"go/parser"
	"go/token"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers places every package, from the top down. No package imports from a
// layer above its own, except in its tests. An entry that ends in /... also
// covers the packages below it, unless one of those has a longer entry.
var layers = []struct{ name, packages string }{
	{"test support", `examples/internal/apptest internal/release/... internal/test/testenv
		internal/test/endtoend internal/test/grouptest internal/test/modeltest internal/test/mutation internal/test/oracle
		internal/transport/collective/collectivetest internal/device/devicetest internal/test/probe
		internal/test/trial internal/test/launchtest internal/test/randomtest
		internal/test/subset/... internal/test/subsettest
		internal/test/programtest internal/device/gpu/gputest internal/device/gpu/rtc/rtctest internal/device/gpu/streamtest internal/run/trace/tracetest
		internal/transport/mpitest internal/transport/transporttest internal/transport/offload/offloadtest`},
	{"programs", `examples/... bench/... cmd/celerity buffer/internal/mkdims`},
	{"the tool's commands", `internal/tool/calibrate/... internal/tool/doctor internal/tool/report internal/tool/scaffold
		internal/tool/scaling/... internal/tool/study internal/tool/tune/...`},
	{"files", `npy checkpoint internal/files/bufferio`},
	{"the queue", `celerity celerity/celeritytest internal/run/job`},
	{"scheduling and execution", `internal/plan/scheduler internal/run/executor internal/run/simulator/...
		internal/run/pacing internal/run/trace/record internal/run/watch`},
	{"the instruction graph", `instrgraph internal/plan/instr`},
	{"the command graph", `commandgraph internal/plan/command internal/plan/partition`},
	{"the task graph", `taskgraph internal/plan/task internal/plan/footprint`},
	{"buffers and backends", `buffer internal/backend/... internal/device/gpu/...`},
	{"parts", `rangemapper kernel internal/compiler/... internal/transport/collective/... internal/device internal/transport/...
		internal/device/abi internal/model/access internal/transport/agreement internal/plan/dag internal/model/launch
		internal/files/machinefile internal/model/mapping internal/files/npyfile internal/model/reduce internal/model/split internal/model/storage
		internal/run/trace internal/transport/offload`},
	{"foundations", `grid internal/model/region internal/model/machine
		internal/files/atomicfile internal/base/bell internal/base/checks internal/base/clock internal/base/digest internal/base/fifo
		internal/tool/gobuild internal/device/hostmem internal/base/panics internal/tool/shell internal/model/stopwatch internal/tool/subprocess internal/files/textfile`},
}

// place returns the layer of a package and the entry that puts it there, or -1.
func place(dir string) (layer int, entry string) {
	layer, longest := -1, 0
	for i, l := range layers {
		for e := range strings.FieldsSeq(l.packages) {
			if tree, below := strings.CutSuffix(e, "/..."); len(tree) > longest && (dir == tree || below && within(dir, tree)) {
				layer, entry, longest = i, e, len(tree)
			}
		}
	}
	return layer, entry
}

// eachImport visits the imports of a package's files, other than its tests.
func eachImport(t *testing.T, files []string, visit func(file, imported string)) {
	for _, file := range slices.DeleteFunc(slices.Clone(files), isTest) {
		syntax, err := parser.ParseFile(token.NewFileSet(), file, read(t, file), parser.ImportsOnly)
		must(t, err)
		for _, spec := range syntax.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(file, imported)
		}
	}
}

func TestNoPackageImportsFromALayerAboveItsOwn(t *testing.T) {
	used := map[string]bool{}
	for dir, files := range sources(t) {
		own, entry := place(dir)
		if used[entry] = true; own < 0 {
			t.Errorf("%s is in no layer: add it to the table in layers_test.go", dir)
			continue
		}
		eachImport(t, files, func(file, imported string) {
			target, ours := folder(imported)
			if other, _ := place(target); ours && other >= 0 && other < own {
				t.Errorf("%s (%s) imports %s from a layer above (%s)", file, layers[own].name, target, layers[other].name)
			}
		})
	}
	for _, l := range layers {
		for entry := range strings.FieldsSeq(l.packages) {
			if !used[entry] {
				t.Errorf("the table in layers_test.go lists %s, which matches no package", entry)
			}
		}
	}
}

func TestTheExamplesUseOnlyThePublicAPI(t *testing.T) {
	for dir, files := range sources(t) {
		if layer, _ := place(dir); !within(dir, "examples") || layer == 0 {
			continue
		}
		eachImport(t, files, func(file, imported string) {
			if target, ours := folder(imported); ours && !isPublic(target) && !within(target, "examples") {
				t.Errorf("%s imports %s, which a user's program could not", file, target)
			}
		})
	}
}

func TestTheGraphsAndTheirGeneratorsUseNoClocksOrFiles(t *testing.T) {
	all := sources(t)
	for _, dir := range []string{"taskgraph", "commandgraph", "instrgraph", "internal/plan/dag", "internal/plan/task", "internal/plan/command", "internal/plan/instr"} {
		if len(all[dir]) == 0 {
			t.Errorf("there is no package %s", dir)
		}
		eachImport(t, all[dir], func(file, imported string) {
			if target, _ := folder(imported); within(target, "os", "time", "net", "syscall", "internal/base/clock", "internal/model/stopwatch") {
				t.Errorf("%s imports %s", file, imported)
			}
		})
	}
}

// The modules are listed by what is allowed, so that a new one is a decision.
func TestAPlainProgramCompilesNoPlottingCommandLineOrCompilerPackage(t *testing.T) {
	allowed := []string{"golang.org/x/sys", "golang.org/x/sync", "golang.org/x/text", "github.com/BurntSushi/toml"}
	sources(t) // so that a change to the tree is a reason to run again
	for tags, more := range map[string][]string{"": nil, "mpi,cuda,hip": {"gorgonia.org/cu", "github.com/pkg/errors", "github.com/google/uuid"}} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-tags="+tags, "./celerity", "./buffer", "./rangemapper")
		list.Dir = root
		out, err := list.Output()
		must(t, err)
		compiled := strings.Fields(string(out))
		if !slices.Contains(compiled, "runtime") {
			t.Fatalf("go list printed %q", out)
		}
		for _, name := range compiled {
			dir, ours := folder(name)
			first, _, _ := strings.Cut(name, "/")
			layer, _ := place(dir)
			queue, _ := place("celerity")
			switch {
			case ours && (layer < queue || within(dir, "internal/compiler")),
				!ours && strings.Contains(first, ".") && !within(name, slices.Concat(allowed, more)...),
				within(name, "flag", "image", "go/ast", "go/types", "html/template", "net/http", "testing"):
				t.Errorf("with the tags %q, a plain program compiles %s", tags, name)
			}
		}
	}
}
