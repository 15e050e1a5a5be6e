// Package watch runs a chunk of a kernel as Go, one item at a time, and checks
// every access. It is what CELERITY_CHECK=1 does before each launch.
package watch

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/panics"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// Run runs a launch of a task whose views lie in host memory. It fails if an access is
// not allowed, if one item writes an element that another reads or writes, if an item
// reads what was never set, or if an Overwrite leaves an element out. What only other
// chunks can judge goes to the task's Touches.
func Run(ctx context.Context, l *launch.Launch, regions []grid.Region, t *task.Task) error {
	w, touches := &watcher{launch: l, regions: regions, marks: t.Marks}, t.Touches
	for _, m := range t.Marks {
		if m != nil {
			select {
			case <-m.Ready:
			case <-ctx.Done():
				return nil
			}
		}
	}
	if touches != nil {
		for i := range touches.Pairs {
			p := &touches.Pairs[i]
			w.pairs = append(w.pairs, access.Pair{Reader: p.Reader, Writer: p.Writer, Contested: p.Contested})
		}
	}
	w.bind()
	err := task.Guard(func() error {
		for count := l.Items.Count(); w.item < count; w.item++ {
			if w.item%4096 == 0 && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			w.at = indexOf(&l.Items, w.item)
			l.Kernel.RunGo(w.bound, launch.Single(w.at))
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		return fmt.Errorf("item %v: %w", w.name(w.item), err)
	case touches != nil:
		touches.Add(l.Items.Count(), w.pairs)
	}
	return w.findLeftOut()
}

func (w *watcher) findLeftOut() error {
	for i, r := range w.regions {
		a := w.launch.Kernel.Accessor(w.bound, i)
		if a.Mode != access.Overwrite {
			continue
		}
		touched := w.histories[a.View.Data]
		for index := range access.Elements(r) {
			if touched[a.View.Offset(index)].writer == 0 {
				return access.LeftOut(w.launch.Kernel.Fields[i].Path, a.Buffer, index)
			}
		}
	}
	return nil
}

type watcher struct {
	launch    *launch.Launch
	regions   []grid.Region
	bound     unsafe.Pointer // a copy of the kernel whose accessors report to the watcher
	item      int            // the number of the current one
	at        [3]int         // its index
	marks     []*access.Marks
	histories map[unsafe.Pointer][]history // of the arrays that are written
	pairs     []access.Pair
}

// A history is who has touched an element: item numbers plus one. Items run in
// order, so the first reader is another item than the current one if any is.
type history struct{ writer, firstReader int }

func indexOf(it *launch.Items, item int) (index [3]int) {
	for a := 2; a > 0; a-- {
		if n := it.Len(a); n > 1 {
			index[a], item = item%n*it.Step[a], item/n
		}
		index[a] += it.Lo[a]
	}
	index[0] = it.Lo[0] + item*it.Step[0]
	return index
}

func (w *watcher) name(item int) []int {
	index := indexOf(&w.launch.Items, item)
	return index[:w.launch.Kernel.Dims]
}

func (w *watcher) bind() {
	kernel := w.launch.Kernel
	w.bound = kernel.Bind(w.launch.Args, w.launch.Views)
	w.launch.Follow(w.bound, &w.at)
	w.histories = map[unsafe.Pointer][]history{}
	for i, r := range w.regions {
		if a := kernel.Accessor(w.bound, i); a.Mode.Writes() && !r.Empty() {
			last := 0
			for d := range a.View.Axes {
				last += a.View.Axes[d].Offset(r.Bounds().Hi(d) - 1)
			}
			if last >= len(w.histories[a.View.Data]) {
				w.histories[a.View.Data] = make([]history, last+1)
			}
		}
	}
	for i := range w.regions {
		a := kernel.Accessor(w.bound, i)
		touched, path, record := w.histories[a.View.Data], kernel.Fields[i].Path, w.recorders(i)
		a.Examined, a.Owner = true, nil
		a.Watch = func(index [3]int, offset int, write bool) {
			if offset < len(touched) {
				if other, wrote := touched[offset].add(w.item+1, write); other != 0 {
					panic(panics.Finding{Err: Race(path, a.Buffer, index, write, w.name(other-1), wrote)})
				}
			}
			if w.marks != nil && w.marks[i] != nil {
				if err := w.marks[i].Note(a.Buffer, index, write); err != nil {
					panic(panics.Finding{Err: fmt.Errorf("field %s: %w", path, err)})
				}
			}
			for _, f := range record {
				f(index, write)
			}
		}
	}
}

// recorders returns a function for each pair that a field is in, which notes the
// field's accesses there.
func (w *watcher) recorders(field int) (all []func(index [3]int, write bool)) {
	for i := range w.pairs {
		p := &w.pairs[i]
		var judged grid.Region // by the histories
		list, writes := &p.Writes, field == p.Writer
		switch {
		case writes:
		case field != p.Reader:
			continue
		case w.launch.Views[field].Data == w.launch.Views[p.Writer].Data:
			judged = w.regions[p.Writer]
			fallthrough
		default:
			list = &p.Reads
		}
		all = append(all, func(index [3]int, write bool) {
			if write == writes && p.Contested.Contains(index[:]...) && !judged.Contains(index[:]...) {
				*list = append(*list, access.Touch{Item: w.at, Element: index})
			}
		})
	}
	return all
}

// add notes an access. It returns another item that conflicts with it, or 0.
func (h *history) add(item int, write bool) (other int, wrote bool) {
	switch {
	case h.writer != 0 && h.writer != item:
		return h.writer, true
	case write && h.firstReader != 0 && h.firstReader != item:
		return h.firstReader, false
	case write:
		h.writer = item
	case h.firstReader == 0:
		h.firstReader = item
	}
	return 0, false
}

// Race describes an item's access to an element that another item touches too.
func Race(field string, b *storage.Buffer, element [3]int, write bool, other []int, otherWrites bool) error {
	return fmt.Errorf("field %s: it %s element %v of %s, which item %v of the same task %s; items run in no order, so use a second buffer or a reduction",
		field, access.Verb(write), element[:b.Bounds.Dims()], b, other, access.Verb(otherWrites))
}
