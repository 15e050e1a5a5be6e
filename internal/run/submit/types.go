package submit

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A taskType is what is worked out once in a process for each Go type of kernel, host
// task or library task. Only a kernel has more than the Struct and the nameHash.
type taskType struct {
	launch.Kernel
	nameHash uint64
	values   digest.Fields // where the plain values lie
	err      error         // why the type cannot be a kernel
}

// One type may serve as a kernel and as a library task, so kernels are kept apart.
var kernelTypes, otherTypes sync.Map // reflect.Type to *taskType

// typeOf describes the type of a host task or a library task.
func typeOf[T any]() *taskType { return describe[T](&otherTypes, func(*taskType) {}) }

// kernelTypeOf describes the type of a kernel, and finds its generated code.
func kernelTypeOf[K any](dims int, makeLoop func() Loop) *taskType {
	return describe[K](&kernelTypes, func(tt *taskType) {
		tt.Dims, tt.RunGo, tt.err = dims, makeLoop(), tt.NotPlain
		tt.values = digest.FieldsOf(tt.Type, reflect.TypeFor[access.Accessor]())
		if tt.err == nil {
			tt.Code, tt.err = abi.Lookup(&tt.Struct)
			tt.Tables = abi.Tables(tt.Code)
		}
	})
}

// describe returns the known description of T, or else makes one and has complete add to it.
func describe[T any](known *sync.Map, complete func(*taskType)) *taskType {
	if tt, ok := known.Load(reflect.TypeFor[T]()); ok {
		return tt.(*taskType)
	}
	tt := &taskType{Kernel: launch.Kernel{Struct: launch.Describe[T]()}}
	tt.nameHash = digest.String(tt.Name)
	complete(tt)
	first, _ := known.LoadOrStore(tt.Type, tt)
	return first.(*taskType)
}

// A typeUse is what one stream keeps for a task type.
type typeUse struct {
	fields []accessCache
	copy   unsafe.Pointer // room for one value of the type, if it is a kernel
	novel  *task.Template // recycles the type's Novel kernels
	// Split is the plain one of the latest submit that was checked, which had this key.
	split  *split.Split
	key    splitKey
	warned bool // that it runs as plain Go
}

func (s *Stream) useOf(tt *taskType) *typeUse {
	use := s.types[tt]
	if use == nil {
		use = &typeUse{fields: make([]accessCache, len(tt.Fields))}
		s.types[tt] = use
	}
	return use
}
