package ir

import (
	"fmt"
	"strings"
)

func (k *Kernel) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "kernel %s, %dD\n%s", k.Name, k.Dims, k.Body)
	for _, f := range k.Fields {
		if f.Fold != nil {
			fmt.Fprintf(&text, "merge %s\n%s", f.Path, f.Fold.Merge)
		}
	}
	return text.String()
}

func (b Block) String() string {
	p := printer{values: numbers[Value]{}, vars: numbers[Var]{}, labels: numbers[Label]{}}
	p.block(b)
	return p.text.String()
}

// numbers counts things in order of appearance.
type numbers[T any] map[*T]int

func (n numbers[T]) of(thing *T) int {
	if n[thing] == 0 {
		n[thing] = len(n) + 1
	}
	return n[thing]
}

type printer struct {
	text   strings.Builder
	depth  int
	values numbers[Value]
	vars   numbers[Var]
	labels numbers[Label]
}

func (p *printer) line(format string, args ...any) {
	fmt.Fprintf(&p.text, strings.Repeat("  ", p.depth)+format+"\n", args...)
}

func (p *printer) block(b Block) {
	p.depth++
	for _, s := range b {
		p.statement(s)
	}
	p.depth--
}

func (p *printer) statement(s Stmt) {
	switch s := s.(type) {
	case *Value:
		p.line("%s %s = %s", p.list(s), s.Type, p.operation(s))
	case *Set:
		p.line("%s = %s", p.element(s.Var, s.Index), p.list(s.Value))
	case *Touch:
		p.line("touch %s[%s] at site %d", s.Field.Path, p.list(s.Index...), s.Site)
	case *Store:
		p.line("%s[%s]+%d %s %s", s.Field.Path, p.list(s.Index...), s.Offset, map[bool]string{false: "=", true: "+="}[s.Add], p.list(s.Value))
	case *Accumulate:
		p.line("%s+%d += %s", s.Field.Path, s.Field.PartOffset(s.Part), p.list(s.Value))
	case *If:
		p.line("if %s", p.list(s.Cond))
		p.block(s.Then)
		if len(s.Else) > 0 {
			p.line("else")
			p.block(s.Else)
		}
	case *Loop:
		if s.Items {
			p.line("items L%d: %s in [%s)", p.labels.of(s.Label), p.list(s.Counter), p.list(s.From, s.To))
		} else if s.Counter != nil {
			p.line("loop L%d: %s in [%s)", p.labels.of(s.Label), p.list(s.Counter), p.list(s.From, s.To))
		} else {
			p.line("loop L%d", p.labels.of(s.Label))
		}
		p.block(s.Body)
	case *Scope:
		p.line("scope L%d", p.labels.of(s.Label))
		p.block(s.Body)
	case *Break:
		p.line("break L%d", p.labels.of(s.Label))
	case *Fault:
		p.line("fault %d", s.Site)
	}
}

func (p *printer) element(v *Var, index *Value) string {
	name := fmt.Sprintf("%s.%d", v.Name, p.vars.of(v))
	if index != nil {
		name += "[" + p.list(index) + "]"
	}
	return name
}

func (p *printer) operation(v *Value) string {
	switch v.Op {
	case Const:
		if v.Type.Float() {
			return fmt.Sprint(v.Float())
		}
		return fmt.Sprint(int64(v.Bits))
	case Index:
		return fmt.Sprintf("i%d", v.Axis)
	case Get:
		if len(v.Args) == 0 {
			return p.element(v.Var, nil)
		}
		return p.element(v.Var, v.Args[0])
	case Call:
		return fmt.Sprintf("%s(%s)", v.Function.Name, p.list(v.Args...))
	case Item:
		return fmt.Sprintf("item%d %s", v.Axis, p.list(v.Args...))
	case AtomicAdd, AtomicMin, AtomicMax:
		return fmt.Sprintf("%s %s, %s", v.Op, p.element(v.Var, v.Args[0]), p.list(v.Args[1]))
	case Load:
		return fmt.Sprintf("%s[%s]+%d", v.Field.Path, p.list(v.Args...), v.Offset)
	case Len, Clamp, Wrap:
		return fmt.Sprintf("%s.%s%d(%s)", v.Field.Path, v.Op, v.Axis, p.list(v.Args...))
	}
	return fmt.Sprintf("%s %s", v.Op, p.list(v.Args...))
}

func (p *printer) list(values ...*Value) string {
	names := make([]string, len(values))
	for i, v := range values {
		if v.Free() {
			names[i] = p.operation(v)
		} else {
			names[i] = fmt.Sprintf("v%d", p.values.of(v))
		}
	}
	return strings.Join(names, ", ")
}
