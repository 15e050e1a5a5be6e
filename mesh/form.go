package mesh

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A form says where a type of kernel has its accessors.
type form struct {
	name     string
	uses     []use
	plain    []launch.Field // those of package buffer
	inBlocks bool           // it has a Scatter
	rounds   bool           // its bits depend on the split: it has fastmath, or a reduction that rounds
}

// A use is an accessor of this package. Its parts are given by their offsets in the kernel.
type use struct {
	path                           string
	values, table, starts, weights part
	adder                          adder // nil unless it adds
	// direct is set if the kernel is sure to call Add at most once for each entry. A direct sum
	// would otherwise round differently from one through a slot.
	direct bool
}

// A part is one more than the offset of an accessor of package buffer, or 0 if there is none.
type part uintptr

func (p part) in(kernel unsafe.Pointer) *access.Accessor {
	return (*access.Accessor)(unsafe.Add(kernel, p-1))
}

var forms sync.Map // reflect.Type to *form

func formOf[K any, P runs[K]]() *form {
	if f, known := forms.Load(reflect.TypeFor[K]()); known {
		return f.(*form)
	}
	s := launch.Describe[K]()
	f := &form{name: s.Name}
	f.walk(s.Type, "", 0)
	f.plain = slices.DeleteFunc(s.Fields, func(field launch.Field) bool {
		return slices.ContainsFunc(f.uses, func(u use) bool {
			return slices.Contains([]part{u.values, u.table, u.starts, u.weights}, part(field.Offset+1))
		})
	})
	f.rounds = slices.ContainsFunc(f.plain, func(field launch.Field) bool { return field.Operator != nil && !field.Operator.Exact })
	if f.inBlocks {
		f.inspect(launch.Describe[inBlocks[K, P]]())
	} else {
		f.inspect(launch.Describe[oneByOne[K, P]]())
	}
	forms.Store(s.Type, f)
	return f
}

func (f *form) walk(t reflect.Type, path string, offset uintptr) {
	switch t.Kind() {
	case reflect.Array:
		for i := 0; i < t.Len() && (t.Elem().Kind() == reflect.Struct || t.Elem().Kind() == reflect.Array); i++ {
			f.walk(t.Elem(), fmt.Sprintf("%s[%d]", path, i), offset+uintptr(i)*t.Elem().Size())
		}
	case reflect.Struct:
		partOf := func(name string) part {
			if field, has := t.FieldByName(name); has && len(field.Index) == 1 && field.PkgPath == reflect.TypeFor[Element]().PkgPath() {
				return part(offset + field.Offset + 1)
			}
			return 0
		}
		if values := partOf("values"); values != 0 {
			adder, _ := reflect.New(t).Interface().(adder)
			f.uses = append(f.uses, use{path, values, partOf("table"), partOf("starts"), partOf("weights"), adder, false})
			f.inBlocks = f.inBlocks || adder != nil && partOf("starts") == 0
			return
		}
		for field := range t.Fields() {
			f.walk(field.Type, strings.TrimPrefix(path+"."+field.Name, "."), offset+field.Offset)
		}
	}
}

// inspect looks at the generated code of the kernel's wrapper, if there is any.
func (f *form) inspect(wrapper launch.Struct) {
	code, _ := abi.Lookup(&wrapper) // the submit reports stale code
	if code == nil {
		return
	}
	f.rounds = f.rounds || abi.Describe(code).FastMath
	for i := range f.uses {
		if u := &f.uses[i]; u.adder != nil && u.starts == 0 {
			table := slices.IndexFunc(wrapper.Fields, func(field launch.Field) bool { return part(field.Offset+1) == u.table })
			u.direct = readsEachEntryOnce(&abi.Describe(code).Accesses, table)
		}
	}
}

// readsEachEntryOnce reports whether a kernel in blocks takes different constant entries from a
// table outside any loop of its own, or else takes only the one that a single loop counts through.
func readsEachEntryOnce(all *abi.Accesses, table int) bool {
	accesses := slices.DeleteFunc(slices.Clone(all.List), func(a abi.Access) bool { return all.Sites[a.Site].Field != table })
	if len(accesses) == 1 && len(accesses[0].Loops) == 2 {
		return accesses[0].Index[1] == accesses[0].Loops[1]
	}
	var entries []int
	for _, a := range accesses {
		entry := all.Terms[a.Index[1]]
		if len(a.Loops) != 1 || entry.Op != abi.Const || slices.Contains(entries, entry.A) {
			return false
		}
		entries = append(entries, entry.A)
	}
	return true
}
