// Package watch runs a chunk of a kernel as Go, one item at a time, and checks
// every access. It is what CELERITY_CHECK=1 does before each launch.
package watch

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/access"
	"github.com/celerity-go/celerity/internal/launch"
	"github.com/celerity-go/celerity/internal/task"
)

// Run runs a launch whose views lie in host memory. It fails at the first access
// outside the accessor's region, and at the first element that one item writes
// and another reads or writes.
func Run(ctx context.Context, l *launch.Launch, regions []grid.Region) error {
	w := watcher{launch: l}
	bound := w.bind(regions)
	err := task.Guard(func() error {
		for count := l.Items.Count(); w.item < count; w.item++ {
			if w.item%4096 == 0 && ctx.Err() != nil {
				return nil
			}
			lo := w.index(w.item)
			l.Kernel.RunGo(bound, launch.Items{Lo: lo, Hi: [3]int{lo[0] + 1, lo[1] + 1, lo[2] + 1}, Step: [3]int{1, 1, 1}})
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("item %v: %w", w.name(w.item), err)
	}
	return nil
}

type watcher struct {
	launch *launch.Launch
	item   int // the number of the current one
}

// A history is who has touched an element: item numbers plus one. Items run in
// order, so the first reader is another item than the current one if any is.
type history struct{ writer, firstReader int }

func (w *watcher) index(item int) (index [3]int) {
	it := &w.launch.Items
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
	index := w.index(item)
	return index[:w.launch.Kernel.Dims]
}

// bind returns a copy of the kernel whose accessors report to the watcher.
func (w *watcher) bind(regions []grid.Region) unsafe.Pointer {
	kernel := w.launch.Kernel
	bound := kernel.Bind(w.launch.Args, w.launch.Views)
	histories := map[unsafe.Pointer][]history{} // of the arrays that are written
	for i, r := range regions {
		if a := kernel.Accessor(bound, i); a.Mode.Writes() && !r.Empty() {
			last := 0
			for d := range a.View.Axes {
				last += a.View.Axes[d].Offset(r.Bounds().Hi(d) - 1)
			}
			if last >= len(histories[a.View.Data]) {
				histories[a.View.Data] = make([]history, last+1)
			}
		}
	}
	for i, r := range regions {
		a := kernel.Accessor(bound, i)
		a.View.Axes[0].Hi = a.View.Axes[0].Lo
		boxes, touched, path := slices.Collect(r.Boxes()), histories[a.View.Data], kernel.Fields[i].Path
		a.Watch = func(index [3]int, offset int, write bool) {
			if !holds(boxes, index) {
				panic(fmt.Errorf("field %s: %w", path, access.Outside(a.Buffer, index, r)))
			}
			if offset < len(touched) {
				if other, did := touched[offset].add(w.item+1, write); other != 0 {
					panic(fmt.Errorf("field %s: it %s element %v of %s, which item %v of the same task %s; items run in no order, so use a second buffer or a reduction",
						path, verb(write), slices.Clone(index[:a.Buffer.Bounds.Dims()]), a.Buffer, w.name(other-1), did))
				}
			}
		}
	}
	return bound
}

func holds(boxes []grid.Box, i [3]int) bool {
	for n := range boxes {
		if b := &boxes[n]; i[0] >= b.Lo(0) && i[0] < b.Hi(0) && i[1] >= b.Lo(1) && i[1] < b.Hi(1) && i[2] >= b.Lo(2) && i[2] < b.Hi(2) {
			return true
		}
	}
	return false
}

// add notes an access. It returns another item that conflicts with it, or 0.
func (h *history) add(item int, write bool) (other int, did string) {
	switch {
	case h.writer != 0 && h.writer != item:
		return h.writer, verb(true)
	case write && h.firstReader != 0 && h.firstReader != item:
		return h.firstReader, verb(false)
	case write:
		h.writer = item
	case h.firstReader == 0:
		h.firstReader = item
	}
	return 0, ""
}

func verb(write bool) string {
	if write {
		return "writes"
	}
	return "reads"
}
