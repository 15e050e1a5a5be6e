// Batch runs the kernels of its three parts as Go, and on each target that an
// argument names: gpu, or a C compiler whose libraries lie in the working folder.
// For each seed and target it prints one line before, and one after.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	part0 "github.com/celerity-go/celerity/batch/part0"
	part1 "github.com/celerity-go/celerity/batch/part1"
	part2 "github.com/celerity-go/celerity/batch/part2"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

var (
	from  = flag.Int("from", 0, "skip the seeds before this one")
	every = flag.Bool("every", false, "run every variant of device code")
)

// A trial is a launch, with what Go makes of it.
type trial struct {
	*scene
	args          reflect.Value // a pointer to the kernel
	before, after *launchtest.World
	faults        []string // where items panic, as file:line
	mapped        *mapped  // nil if it has no mappers
}

func newTrials(k part0.Seeded) (trials []*trial) {
	kernel, err := k.Describe()
	if err != nil {
		panic(err)
	}
	kinds := []string{whole, box, box, strided, tiny}
	if !slices.ContainsFunc(kernel.Fields, func(f launch.Field) bool { return strings.HasPrefix(f.Path, "Square") }) {
		kinds = append(kinds, long, huge)
	}
	if k.Faults {
		kinds = append(kinds, risky, risky, risky)
	}
	unmapped := len(kinds)
	kinds = append(kinds, whole, box, box, strided, strided, tiny, tiny)
	if slices.Contains(kinds, huge) && kernel.Dims == 1 {
		kinds = append(kinds, huge)
	}
	for n, kind := range kinds {
		random := rand.New(rand.NewPCG(uint64(k.Seed), uint64(n)))
		t := &trial{scene: newScene(kernel, k.Tile, kind, random), args: reflect.New(kernel.Type)}
		data := launchtest.Data{Tame: random.IntN(3) == 0}
		t.setPlainFields(data)
		t.before = launchtest.NewWorld(kernel, t.layout, data, random)
		if n >= unmapped {
			if wild := t.args.Elem().FieldByName("Wild"); wild.IsValid() {
				wild.SetInt([]int64{0, 0, 0, 1, -1, 1 << 32, 1 << 45}[t.IntN(7)])
			}
			t.chooseMappers()
			fmt.Println(k.Seed, "mappers", t.mapped.outcome())
		}
		t.runGo()
		trials = append(trials, t)
	}
	return trials
}

func (t *trial) setPlainFields(data launchtest.Data) {
	for field, value := range t.args.Elem().Fields() {
		switch role.FindString(field.Name) {
		case "Plain":
			data.Fill(value, t.Rand)
		case "Row":
			value.SetInt(t.Int64N(7))
		case "First":
			value.Set(reflect.ValueOf(t.items.Lo))
		case "Safe":
			if t.kind != risky {
				value.SetInt(1)
			}
		}
	}
}

func (t *trial) runGo() {
	t.after = t.before.Clone(launchtest.OnHeap)
	bound := t.kernel.Bind(t.args.UnsafePointer(), t.after.Views)
	switch {
	case t.mapped != nil:
		t.runGoItemByItem()
	case t.kind != risky:
		t.kernel.RunGo(bound, t.items)
	default:
		for item := range t.eachItem {
			func() {
				defer t.notePanic()
				t.kernel.RunGo(bound, launch.Single(item))
			}()
		}
	}
}

func (t *trial) notePanic() {
	switch cause := recover().(type) {
	case nil:
		return
	case access.OutOfRange:
		panic(cause)
	}
	for depth := 1; ; depth++ {
		if _, path, line, _ := runtime.Caller(depth); strings.HasPrefix(filepath.Base(path), "seed") {
			if place := fmt.Sprint(filepath.Base(path), ":", line, ":"); !slices.Contains(t.faults, place) {
				t.faults = append(t.faults, place)
			}
			return
		}
	}
}

func (t *trial) compare(run launchtest.Runner) error {
	compare := t.compareUnmapped
	if t.mapped != nil {
		compare = t.compareMapped
	}
	if err := compare(run); err != nil {
		return fmt.Errorf("over %s, %+v of %v: %w", t.kind, t.items, t.extents, err)
	}
	return nil
}

// compareUnmapped expects Go's bits, or the fault of some item. Go ends a work group at its
// first fault, so there it does not know them all.
func (t *trial) compareUnmapped(run launchtest.Runner) error {
	got := t.before.Clone(t.besideGuard)
	err := run(got.Launch(t.args.UnsafePointer(), t.items), got.Memory)
	switch {
	case t.faults == nil && err == nil:
		err = got.Compare(t.after, 0)
	case t.faults == nil:
	case err != nil && slices.ContainsFunc(t.faults, func(place string) bool {
		return strings.Contains(err.Error(), "panic at "+place) || t.kernel.Code.Grouped() && strings.Contains(err.Error(), "panic at ")
	}):
		err = nil
	default:
		err = fmt.Errorf("the fault is %v, and Go panics at %v", err, t.faults)
	}
	return err
}

func main() {
	flag.Parse()
	kernels := slices.Concat(part0.All, part1.All, part2.All)
	slices.SortFunc(kernels, func(a, b part0.Seeded) int { return a.Seed - b.Seed })
	for _, k := range kernels {
		registerPart(k.Seed % 3) // a part without kernels has no generated code
	}
	for _, k := range kernels {
		if k.Seed < *from {
			continue
		}
		fmt.Println(k.Seed, "go starts")
		trials := newTrials(k)
		for _, target := range flag.Args() {
			fmt.Println(k.Seed, target, "starts")
			var err error
			if target == "gpu" {
				err = compareOnGPU(k.Seed, trials)
			} else {
				err = compareOnCPU(target, k.Seed%3, trials)
			}
			if err != nil {
				fmt.Println(k.Seed, target, "fails:", strings.ReplaceAll(err.Error(), "\n", " "))
			} else {
				fmt.Println(k.Seed, target, "passes")
			}
		}
	}
}

var errNothing = errors.New("there is nothing to run")
