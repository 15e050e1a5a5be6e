package submit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// Options is the sum of a submit's celerity.TaskOption values.
type Options struct {
	Given   bool // there are any
	Request split.Request
	Lane    string
	Dense   bool
	Err     error // what is wrong with them
}

// check gives a kernel, host task or library task its accesses and its default split,
// and checks all that does not depend on its plain values. The study that it returns
// checks the rest.
func (s *Stream) check(t *task.Task, tt *taskType, rng grid.Box, opts *Options) (study *footprint.Study, err error) {
	use := s.useOf(tt)
	request, err := withCuts(t, tt, opts.Request)
	if err = cmp.Or(opts.Err, err); err == nil {
		t.Lane, t.Dense = opts.Lane, opts.Dense
		if use.split == nil || use.key.rng != rng || use.key.request != request {
			use.key = splitKey{rng, request}
			use.split, err = s.splitter.split(rng, request)
		}
		t.Split = use.split
	}
	if err == nil && t.Kind == taskgraph.Kernel {
		err = checkKernel(s.Rank, tt, use, rng)
	}
	if err != nil {
		return nil, t.Explain(err)
	}
	t.Accesses = slices.Grow(t.Accesses[:0], len(tt.Fields))[:len(tt.Fields)]
	for i := range tt.Fields {
		a := tt.Accessor(t.Args, i)
		err := s.checkUsable(a.Buffer)
		if err == nil && a.Mode.Reduces() && t.Kind != taskgraph.Kernel {
			err = errors.New("only a kernel can have a reduction")
		}
		if err == nil {
			t.Accesses[i], err = use.fields[i].check(t.Split, tt, i, a)
		}
		if err != nil {
			return nil, t.Errorf(i, "%w", err)
		}
	}
	var cuts [3]bool
	cuts, t.Uncut = opts.Request.Cuts(t.Split)
	err = withMappers(t, func() (err error) {
		study, err = s.examiner.Study(t, cuts)
		return err
	})
	return study, err
}

// withMappers calls a function that calls a task's mappers, and turns a panic in one of
// the user's own into an error about the task.
func withMappers(t *task.Task, f func() error) error {
	err := task.Guard(f)
	if task.IsPanic(err) {
		return t.Explain(err)
	}
	return err
}

func resolveRegions(t *task.Task) error {
	return withMappers(t, func() error {
		t.ResolveRegions()
		return nil
	})
}

// checkKernel reports why a rank cannot run a type of kernel over a range.
func checkKernel(r *Rank, tt *taskType, use *typeUse, rng grid.Box) error {
	const generate = "mark its type with //celerity:kernel and run `go generate`"
	switch {
	case tt.err != nil:
		return tt.err
	case rng.Dims() != tt.Dims:
		return fmt.Errorf("its Run takes %d indices, and the range %s has %d axes", tt.Dims, rng, rng.Dims())
	case r.Backend == "go" || tt.Code != nil && (r.OnGPUs() || tt.Code.Vectorised()):
		return nil
	case r.OnGPUs():
		return fmt.Errorf("it has no generated code, which the backend %s needs; %s", r.Backend, generate)
	}
	why := "it has no generated code; " + generate
	if tt.Code != nil {
		why = "the program was built without cgo"
	}
	if r.Settings.RequireGenerated {
		return errors.New("it would run as plain Go: " + why)
	}
	if !use.warned {
		r.warnOnce("a kernel runs as plain Go, which is several times slower", "kernel", tt.Name, "why", why)
		use.warned = true
	}
	return nil
}

// A declaration is all that decides whether an access is valid, and what it means.
type declaration struct {
	split  *split.Split
	mapper mapping.Mapper
	mode   access.Mode
	bounds grid.Box
}

// A validAccess is a valid declaration, and the mapper and mode that it stands for. Those
// differ from the declared ones under rangemapper.Auto, and for a Write that sets every element.
type validAccess struct {
	declared declaration
	mapper   mapping.Mapper
	mode     access.Mode
}

// maxValidAccesses is enough for a kernel that a loop uses on every level of a hierarchy of grids.
const maxValidAccesses = 256

// An accessCache remembers the valid accesses of one field of one task type. It serves the
// submits that have no template: host tasks, and kernels on buffers that are new.
type accessCache struct {
	latest validAccess
	known  map[declaration]validAccess // only those under rangemapper.Auto, since the others are quick to check
}

// check returns the access that the accessor in field i of a task stands for.
func (c *accessCache) check(chunks *split.Split, tt *taskType, i int, a *access.Accessor) (task.Access, error) {
	if _, builtIn := a.Mapper.(mapping.Affine); !builtIn { // it may not even be comparable
		if err := mapping.Check(a.Mapper, 0, 0); err != nil {
			return task.Access{}, err
		}
	}
	d := declaration{chunks, a.Mapper, a.Mode, a.Buffer.Bounds}
	if v := &c.latest; v.declared != d {
		valid, err := c.find(d, tt, i, a.Buffer)
		if err != nil {
			return task.Access{}, err
		}
		*v = valid
	}
	return task.Access{Buffer: a.Buffer, Mapper: c.latest.mapper, Mode: c.latest.mode, Operator: tt.Fields[i].Operator}, nil
}

func (c *accessCache) find(d declaration, tt *taskType, i int, b *storage.Buffer) (validAccess, error) {
	if d.mapper != mapping.Mapper(mapping.Auto) {
		return validate(d, tt, i, b)
	}
	if v, known := c.known[d]; known {
		return v, nil
	}
	v, err := validate(d, tt, i, b)
	if err == nil {
		if c.known == nil || len(c.known) == maxValidAccesses {
			c.known = map[declaration]validAccess{}
		}
		c.known[d] = v
	}
	return v, err
}

func validate(d declaration, tt *taskType, i int, b *storage.Buffer) (validAccess, error) {
	v := validAccess{d, d.mapper, d.mode}
	dims, generated := d.bounds.Dims(), abi.Describe(tt.Code)
	if d.mapper == mapping.Mapper(mapping.Auto) {
		if generated == nil {
			return v, errors.New("rangemapper.Auto needs a kernel with generated code")
		}
		v.mapper = footprint.Derive(generated.Fields[i].Forms, d.split.Range, d.bounds)
	}
	if err := mapping.Check(v.mapper, d.split.Range.Dims(), dims); err != nil {
		return v, fmt.Errorf("%s: %w", b, err)
	}
	if m, ok := v.mapper.(mapping.Affine); ok && !m.Tiles(dims) && (d.mode == access.Overwrite || d.mode == access.Reduce) {
		return v, fmt.Errorf("the mapper follows one axis twice, so what it discards of %s would depend on the split; use Write or Accumulate", b)
	}
	// The commonest overwrite needs no proof at submit. The study finds the others.
	if generated != nil && d.mode == access.Write && v.mapper == mapping.Mapper(mapping.OneToOne) && d.split.Step == [3]int{1, 1, 1} && tt.Code.SetsAll(i) {
		v.mode = access.Overwrite
	}
	return v, nil
}
