package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
)

const (
	maxItems         = 1024 // what a block of a GPU may have
	maxReducingItems = 256  // what the device code of a Folded field has room for
)

// A group is what the lowerer knows of a kernel with work groups.
type group struct {
	found bool
	dims  int
	items *ir.Loop // the item loop that is being lowered

	declared map[*ir.Var]token.Pos
	outside  map[*ir.Var]bool // declared outside item loops
	written  map[*ir.Var]bool // those of them that items change
	clears   map[*ir.Loop]*ir.Var
	own      map[subscript]*ir.Value    // the index within an item's own part
	counted  map[*ir.Value][2]*ir.Value // the bounds of each counter
}

// Kernel lowers a kernel, and returns all that its meaning rests on.
func Kernel(program *load.Program, k load.Kernel) (*ir.Kernel, *load.Uses, error) {
	kernel, used, err := lowerAs(program, k, nil)
	if err == nil {
		return kernel, used, nil
	}
	// Only an item loop shows that a kernel has groups, and the code before that
	// loop is lowered differently. So such a kernel is refused once, and tried again.
	g := &group{
		declared: map[*ir.Var]token.Pos{}, outside: map[*ir.Var]bool{}, written: map[*ir.Var]bool{},
		clears: map[*ir.Loop]*ir.Var{}, own: map[subscript]*ir.Value{}, counted: map[*ir.Value][2]*ir.Value{},
	}
	if kernel, used, again := lowerAs(program, k, g); g.found {
		return kernel, used, again
	}
	return nil, nil, err
}

func (l *lowerer) atGroupLevel() bool { return l.group != nil && l.group.items == nil }

func (l *lowerer) inItem() bool { return l.group != nil && l.group.items != nil }

// itemRange lowers a range over kernel.Items1 or kernel.Items2, if s is one.
func (l *lowerer) itemRange(s *ast.RangeStmt, label string) bool {
	call, ok := ast.Unparen(s.X).(*ast.CallExpr)
	if !ok {
		return false
	}
	f := typeutil.StaticCallee(l.program.Info, call)
	if f == nil || f.FullName() != KernelPath+".Items1" && f.FullName() != KernelPath+".Items2" {
		return false
	}
	if l.group == nil {
		l.refuse("an item loop cannot stand here")
	}
	l.group.found = true
	if l.inItem() {
		l.refuse("an item loop cannot be inside another: use kernel.Items2, or a plain loop")
	}
	l.setShape(call)
	l.eachItem(l.kernel.Group.Size(), func() {
		l.assign([]ast.Expr{s.Key, s.Value}, func() []value {
			return []value{scalar(intType, l.item(0)), scalar(intType, l.item(1))}[2-l.group.dims:]
		})
		l.iteration(s.Body, label, l.group.items.Label)
	})
	return true
}

func (l *lowerer) setShape(call *ast.CallExpr) {
	defer l.at(call)()
	sizes := []int{1}
	for _, arg := range l.exprs(call.Args) {
		if arg.scalars[0].Op != ir.Const {
			l.refuse("the size of a group must be a constant: choose the largest, and skip the items past the end with an if")
		}
		sizes = append(sizes, int(arg.scalars[0].Bits))
	}
	shape, dims := ir.Group{Rows: sizes[len(sizes)-2], Columns: sizes[len(sizes)-1]}, len(sizes)-1
	switch {
	case slices.Min(sizes) < 1 || slices.Max(sizes) > maxItems || shape.Size() > maxItems:
		l.refuse("a group has 1 to %d items: give each item several elements", maxItems)
	case shape.Size() > maxReducingItems && slices.ContainsFunc(l.fields, func(f accessor) bool { return f.Kind == ir.Folded }):
		l.refuse("a group with a reduction other than a sum of floats has at most %d items: give each item several elements", maxReducingItems)
	case l.group.dims != 0 && (shape != l.kernel.Group || dims != l.group.dims):
		l.refuse("all item loops of a kernel must have one shape: repeat the first, and skip the idle items with an if")
	}
	l.kernel.Group, l.group.dims = shape, dims
}

// eachItem appends a loop over the first n items.
func (l *lowerer) eachItem(n int, body func()) {
	loop := &ir.Loop{Label: &ir.Label{Name: "items"}, Items: true, Counter: &ir.Value{Op: ir.Counter, Type: ir.I64}, From: l.Int(0), To: l.Int(n)}
	l.group.items = loop
	loop.Body = l.Nested(body)
	l.group.items = nil
	l.Append(loop)
}

func (l *lowerer) item(axis int) *ir.Value {
	return l.Value(ir.Value{Op: ir.Item, Type: ir.I64, Axis: axis, Args: []*ir.Value{l.group.items.Counter}})
}

// checkLeaving refuses a break to a label outside the item loop that it is in.
func (l *lowerer) checkLeaving(to *ir.Label) {
	for _, t := range slices.Backward(l.frame.targets) {
		switch {
		case !l.inItem() || t.next == to:
			return
		case t.exit == l.group.items.Label:
			l.refuse("an item cannot leave the item loop, since the others run at the same time: use continue")
		case t.exit == to:
			return
		}
	}
}

func (l *lowerer) noteVariable(v *ir.Var) {
	if l.group != nil {
		l.group.declared[v], l.group.outside[v] = l.pos, l.atGroupLevel()
	}
}

// noteStore finds the variables that are local memory.
func (l *lowerer) noteStore(v *ir.Var) {
	if !l.inItem() || !l.group.outside[v] {
		return
	}
	if v.Len == 0 {
		l.refuse("all items of the group share %s, so none may assign to it: declare it in the item loop, make it an array with an element for each item, or use kernel.AtomicAdd", v.Name)
	}
	l.group.written[v] = true
}

var atomics = map[string]ir.Op{
	KernelPath + ".AtomicAdd": ir.AtomicAdd, KernelPath + ".AtomicMin": ir.AtomicMin, KernelPath + ".AtomicMax": ir.AtomicMax,
}

// atomic returns f as an atomic operation, if it is one. Where no other item can
// reach the number, it stays plain Go.
func (l *lowerer) atomic(f *types.Func, plain function) function {
	op, ok := atomics[f.FullName()]
	if !ok {
		return plain
	}
	return func(args []value) []value {
		p := args[0].target
		if !l.inItem() || p == nil || len(p.vars) != 1 || !l.group.outside[p.vars[0]] {
			return plain(args)
		}
		v, index := p.vars[0], p.index
		if index == nil {
			index = l.Int(0)
		}
		l.group.written[v] = true
		return []value{scalar(p.t, l.Value(ir.Value{Op: op, Type: v.Type, Var: v, Args: []*ir.Value{index, args[1].scalars[0]}}))}
	}
}
