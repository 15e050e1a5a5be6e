package celerity

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A declaration is all that decides whether an access is valid, and what it means.
type declaration struct {
	split  *split.Split
	mapper mapping.Mapper
	mode   access.Mode
	bounds grid.Box
}

// A verdict is a valid declaration, and the mapper and mode that it stands for.
type verdict struct {
	declaration
	effective mapping.Mapper
	effect    access.Mode
}

// maxVerdicts is enough for a kernel that a loop uses on every level of a hierarchy of grids.
const maxVerdicts = 256

// A verdictCache remembers the verdicts on one field of one task type, so that a
// time loop is checked once.
type verdictCache struct {
	latest *verdict
	known  map[declaration]*verdict
}

// settle checks field i of a task against its mapper, and sets its access.
func (c *verdictCache) settle(t *task.Task, tt *taskType, i int, a *access.Accessor) error {
	if _, builtIn := a.Mapper.(mapping.Affine); !builtIn { // it may not even be comparable
		if err := mapping.Check(a.Mapper, 0, 0); err != nil {
			return err
		}
	}
	d := declaration{t.Split, a.Mapper, a.Mode, a.Buffer.Bounds}
	v := c.latest
	if v == nil || v.declaration != d {
		v = c.known[d]
	}
	if v == nil {
		fresh := &verdict{d, a.Mapper, a.Mode}
		if err := fresh.judge(tt, i, a); err != nil {
			return err
		}
		if c.known == nil || len(c.known) == maxVerdicts {
			c.known = map[declaration]*verdict{}
		}
		c.known[d], v = fresh, fresh
	}
	c.latest = v
	t.Accesses[i] = task.Access{Buffer: a.Buffer, Mapper: v.effective, Mode: v.effect, Operator: tt.Fields[i].Operator}
	return nil
}

func (v *verdict) judge(tt *taskType, i int, a *access.Accessor) error {
	rangeDims, dims, generated := v.split.Range.Dims(), v.bounds.Dims(), abi.Describe(tt.Code)
	if v.mapper == mapping.Mapper(mapping.Auto) {
		if generated == nil {
			return errors.New("rangemapper.Auto needs a kernel with generated code")
		}
		v.effective = footprint.Derive(generated.Fields[i].Forms, v.split.Range, v.bounds)
	}
	if err := mapping.Check(v.effective, rangeDims, dims); err != nil {
		return fmt.Errorf("%s: %w", a.Buffer, err)
	}
	if m, ok := v.effective.(mapping.Affine); ok && !m.Tiles(dims) && (v.mode == access.Overwrite || v.mode == access.Reduce) {
		return fmt.Errorf("the mapper follows one axis twice, so what it discards of %s would depend on the split; use Write or Accumulate", a.Buffer)
	}
	if generated != nil && v.mode == access.Write && v.effective == mapping.Mapper(mapping.OneToOne) && v.split.Step == [3]int{1, 1, 1} && tt.Code.SetsAll(i) {
		v.effect = access.Overwrite
	}
	return nil
}
