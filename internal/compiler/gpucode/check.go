package gpucode

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// Each kernel is written twice. The usual section is for launches whose accesses
// are all proved, and has no trace of a test. The checked one is for the others.

//go:embed checks.cu
var checkPrelude string

func checkedPrelude() string {
	return "#if CHECKED\n#define SHARED DEVICE\n" + abi.RulesSource + "\n" + checkPrelude + "#endif\n"
}

func isTouch(s ir.Stmt) bool {
	_, ok := s.(*ir.Touch)
	return ok
}

// checksInParams ends the Params of a checked section with room for the checks, as
// much as a launch's 4 KiB leave in the widest variant.
func (e *emitter) checksInParams(plainBytes int) {
	const most, limit, fixed, perField = 96, 4096, 256, 160
	e.device.CheckWords = max(min((limit-fixed-perField*len(e.k.Fields)-plainBytes)/8, most), 1)
	e.line("i64 checks_at, checks[%d];", e.device.CheckWords)
	e.line("#if QUICK")
	e.line("Span spans[%d];", len(e.k.Fields))
	e.line("#endif")
}

// parameter declares the parameter of the entry that runs the items.
func (e *emitter) parameter() string {
	if e.checked {
		return "const IN_PLACE Params p"
	}
	return "const Params p"
}

// beginChecks declares an item's tests. They are worked out once for a field that
// a loop touches, and otherwise only where a test is needed.
func (e *emitter) beginChecks() {
	item := make([]string, e.k.Dims)
	for axis := range item {
		item[axis] = e.ref(&ir.Value{Op: ir.Index, Type: ir.I64, Axis: axis})
	}
	e.line("const Checker check = checker_of(p, %d, %s);", len(e.k.Fields), strings.Join(item, ", "))
	e.quick = map[*ir.Field]bool{}
	e.k.Body.Walk(func(s ir.Stmt) {
		if loop, ok := s.(*ir.Loop); ok && !loop.Items {
			loop.Body.Walk(func(s ir.Stmt) {
				if touch, ok := s.(*ir.Touch); ok && !e.quick[touch.Field] {
					e.quick[touch.Field] = true
					e.line("const Quick<%d> quick%d(check, %[2]d);", touch.Field.Dims, touch.Field.Index)
				}
			})
		}
	})
}

func (e *emitter) touch(s *ir.Touch) {
	if e.batched != nil {
		if e.isConfined(s.Field, s.Index) {
			e.line("%s;", strings.Join(e.confined(s.Field, s.Index), ", "))
		}
		return
	}
	quick := fmt.Sprintf("Quick<%d>(check, %d)", s.Field.Dims, s.Field.Index)
	if e.quick[s.Field] {
		quick = fmt.Sprint("quick", s.Field.Index)
	}
	e.line("if (unproved(check, %[2]d, %[3]d) && strays(p.h, check, %[1]s, %[2]d, %[3]d, %[4]s)) %[5]s", quick, s.Field.Index, s.Site, strings.Join(e.refs(s.Index), ", "), e.leave(""))
}
