package decompose

import (
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// A family cannot tell apart two buffers of one shape, such as a field that lies in rows and
// its spectrum that lies in columns. So a single buffer may have a preference, which is a
// plain split of its bounds. A kernel that follows one is bound, and has no say in its family.

// Prefer gives a buffer a preference, or with nil says that it is to have none. It reports
// whether the splits of tasks may have changed.
func (c *Chooser) Prefer(b *storage.Buffer, model *split.Split) (changed bool) {
	old := c.preferences[b.Slot]
	c.preferences[b.Slot] = model
	return old != model && (old == nil || model == nil || *old != *model)
}

// obey binds a kernel to the preference of one of its buffers, if it can follow any.
func (c *Chooser) obey(f *form) {
	if len(c.preferences) == 0 || f.bound || f.hinted || f.crosswise {
		return
	}
	if model, stated := c.preferences[f.anchor.Slot]; stated {
		f.lieWith(f.anchor, model)
		return
	}
	for i := 0; i < len(f.uses) && !f.bound; i++ {
		f.lieWith(&f.uses[i], c.preferences[f.uses[i].Slot])
	}
}

// lieWith binds a task to a split of a use's buffer, if the use follows the range along each cut axis.
func (f *form) lieWith(u *use, model *split.Split) {
	if model == nil || !u.aligned {
		return
	}
	var axes [3]int
	for d, axis := range u.axes[:u.Bounds.Dims()] {
		axes[d] = axis.From
		follows := axis.Source == mapping.Follows && axis.Mul == axis.Div
		if model.Parts[d] > 1 && !(follows && f.cuttable.Has(axis.From)) {
			return
		}
	}
	f.plain, f.preference = new(f.plain.Beside(model, axes)), model
	f.bind()
}

// bequeath passes the preference that a task follows on to the buffers that it writes, and
// reports whether any has taken it.
func (c *Chooser) bequeath(f *form) (changed bool) {
	for i := 0; i < len(f.uses) && f.preference != nil; i++ {
		u := &f.uses[i]
		if _, stated := c.preferences[u.Slot]; !stated && u.aligned && u.mode.Writes() && u.Bounds == f.preference.Range {
			c.preferences[u.Slot], changed = f.preference, true
		}
	}
	return changed
}
