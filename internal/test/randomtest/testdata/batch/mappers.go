package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

// A mapped trial is judged as a submit is, and then run in chunks with the checks that
// are left. One of its mappers may be too small, and its field Wild may lead it astray.
type mapped struct {
	task    task.Task
	refusal error
	chunks  []grid.Box
	strays  map[[3]int]bool // the items that, as Go, leave their mappers' regions
}

func (t *trial) chooseMappers() {
	rng, request := grid.Size([]int{1, 1, 1}[:t.kernel.Dims]...), split.Request{Step: t.items.Step}
	for a := range rng.Dims() {
		last := t.items.Lo[a] + (t.items.Len(a)-1)*t.items.Step[a]
		rng, request.Multiple[a] = rng.With(a, t.items.Lo[a], max(t.items.Hi[a], last+t.tile[a])), 1+t.IntN(8)/6*t.IntN(4)
	}
	s, err := split.New(machine.Uniform(1, t.between(1, 3)), rng, request)
	if err != nil {
		panic(err)
	}
	m := &mapped{task: task.Task{Kernel: t.kernel, Struct: &t.kernel.Struct, Args: t.args.UnsafePointer(), Split: &s}}
	for c := range s.ChunksOf(0) {
		m.chunks = append(m.chunks, c.Box)
	}
	spoilt := t.IntN(len(t.kernel.Fields))
	for i := range t.kernel.Fields {
		m.task.Accesses = append(m.task.Accesses, t.accessOf(i, i == spoilt || t.IntN(10) == 0))
	}
	for i, f := range t.kernel.Fields {
		if owner := t.ownerOf(f.Path); owner >= 0 {
			m.task.Accesses[i].Buffer = m.task.Accesses[owner].Buffer
		}
	}
	study, err := new(footprint.Examiner).Study(&m.task, [3]bool{})
	if err == nil {
		var verdict *footprint.Verdict
		verdict, err = study.Judge(&m.task, m.task.Args)
		if err == nil {
			m.task.Checks = verdict.Checks
		}
	}
	m.refusal, t.mapped = err, m
	if err != nil || t.IntN(4) == 0 { // the tests in the code must do without the proofs
		m.task.Checks = nil
		for _, a := range m.task.Accesses {
			rule := access.NewRule(a.Mapper.(mapping.Affine), rng, s.Step, s.Unit, a.Buffer.Bounds)
			m.task.Checks = append(m.task.Checks, access.Check{Unproved: math.MaxUint64, Rule: rule})
		}
	}
}

// accessOf gives a field the mapper of its role, or perhaps a smaller one.
func (t *trial) accessOf(field int, smaller bool) task.Access {
	f, spec, mode := t.kernel.Fields[field], mapping.Spec{}, access.Read
	bounds := grid.Size([]int{1, 1, 1}[:max(f.Dims, 1)]...)
	switch name := role.FindString(f.Path); {
	case f.Operator != nil:
		mode = access.Accumulate
	case name == "Out" || name == "Hash" || name == "Set" || name == "Once":
		mode = access.ReadWrite
	}
	for d := range f.Dims {
		a, length := &spec.Axes[d], t.before.Views[field].Axes[d].Extent
		spoil := smaller && t.IntN(f.Dims) == 0
		bounds = bounds.With(d, 0, length)
		switch role.FindString(f.Path) {
		case "Near", "Many":
			*a = mapping.Axis{Source: mapping.Follows, From: d, Mul: 1, Div: 1, Lo: reach, Hi: reach, Periodic: !spoil || t.IntN(3) > 0}
			spec.Star = smaller && t.IntN(3) == 0
			if spoil {
				a.Lo, a.Hi = t.IntN(reach+1), t.IntN(reach+1)
			}
		case "Past":
			*a = mapping.Identity(d)
			if !spoil {
				a.Hi = reach
			}
		case "Out", "Set", "Hash", "Own", "Same":
			*a = mapping.Identity(d)
		default:
			if spoil && t.IntN(2) == 0 {
				*a = mapping.Axis{Source: mapping.Fixed, Lo: t.IntN(2), Hi: max(length-t.IntN(2), 1)}
			} else if spoil && mode == access.Read {
				*a = mapping.Axis{Source: mapping.Follows, From: t.IntN(t.kernel.Dims), Mul: t.between(1, 3), Div: t.between(1, 3), Lo: t.IntN(90), Hi: t.IntN(90)}
			}
		}
	}
	return task.Access{Buffer: &storage.Buffer{ID: field, Bounds: bounds}, Mapper: mapping.New(spec), Mode: mode}
}

// runGoItemByItem finds the strays. It asks the mappers themselves, and no rule or proof.
func (t *trial) runGoItemByItem() {
	m, l := t.mapped, t.after.Launch(t.args.UnsafePointer(), t.items)
	bound, item, s := t.kernel.Bind(l.Args, l.Views), new([3]int), m.task.Split
	regions := make([]grid.Region, len(l.Views))
	l.Follow(bound, item)
	for i := range l.Views {
		a := t.kernel.Accessor(bound, i)
		a.Examined, a.Watch = true, func(index [3]int, _ int, _ bool) {
			if !regions[i].Contains(index[:]...) {
				panic(panics.Finding{})
			}
		}
	}
	m.strays = map[[3]int]bool{}
	for *item = range t.eachItem {
		chunk := s.Range
		for a := range chunk.Dims() {
			first := item[a] - (item[a]-chunk.Lo(a))%s.Unit[a]
			chunk = chunk.With(a, first, min(first+s.Unit[a], chunk.Hi(a)))
		}
		for i, a := range m.task.Accesses {
			regions[i] = m.task.Distribution(i).Of(chunk, a.Buffer.Bounds)
		}
		func() {
			defer func() {
				if cause := recover(); reflect.TypeOf(cause) == reflect.TypeFor[panics.Finding]() {
					m.strays[*item] = true
				} else if cause != nil {
					panic(cause)
				}
			}()
			t.kernel.RunGo(bound, launch.Single(*item))
		}()
	}
}

// launch returns that of one chunk, whose views are bounded by its regions.
func (m *mapped) launch(w *launchtest.World, chunk grid.Box) *launch.Launch {
	l := w.Launch(m.task.Args, m.task.Items(chunk))
	l.Views, l.Checks = slices.Clone(l.Views), m.task.Checks
	for i, a := range m.task.Accesses {
		region := m.task.Distribution(i).Of(chunk, a.Buffer.Bounds).Bounds()
		for d := range l.Kernel.Fields[i].Dims {
			axis := &l.Views[i].Axes[d]
			axis.Lo, axis.Hi = max(axis.Lo, region.Lo(d)), min(axis.Hi, region.Hi(d))
		}
	}
	return l
}

// compareMapped expects Go's bits, or to be told of an item that strays.
func (t *trial) compareMapped(run launchtest.Runner) error {
	m, got := t.mapped, t.before.Clone(t.besideGuard)
	var err error
	for _, chunk := range m.chunks {
		if err == nil {
			err = run(m.launch(got, chunk), got.Memory)
		}
	}
	stray, _ := errors.AsType[*access.Stray](err)
	switch {
	case m.refusal != nil && (len(m.strays) == 0 || !strings.Contains(m.refusal.Error(), "touches index")):
		err = m.refusal
	case err == nil && len(m.strays) == 0:
		return got.Compare(t.after, 0)
	case stray != nil && m.strays[stray.Item]:
		return nil
	}
	return fmt.Errorf("under the mappers %v with the unit %v, %d items stray, and the error is %v", m.task.Accesses, m.task.Split.Unit, len(m.strays), err)
}

// outcome says what the trial has shown, for the totals.
func (m *mapped) outcome() string {
	switch {
	case m.refusal != nil:
		return "refused"
	case len(m.strays) > 0:
		return "caught"
	case m.task.Checks != nil:
		return "tested"
	}
	return "proved"
}
