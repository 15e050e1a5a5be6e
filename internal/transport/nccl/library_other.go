//go:build !((cuda || hip) && cgo && linux)

package nccl

import (
	"errors"
	"unsafe"

	"github.com/celerity-go/celerity/internal/transport/offload"
)

type library struct{}

var errAbsent = errors.New("this program was built without a GPU backend")

func load([]string) (*library, error)                                        { return nil, errAbsent }
func (*library) uniqueID() (ID, error)                                       { return ID{}, errAbsent }
func (*library) join(ID, int, int) (*unsafe.Pointer, error)                  { return nil, errAbsent }
func (*library) settled(unsafe.Pointer) (bool, error)                        { return false, errAbsent }
func (*library) finalize(unsafe.Pointer) error                               { return errAbsent }
func (*library) release(*unsafe.Pointer, bool) error                         { return errAbsent }
func (*library) enqueue(_, _ unsafe.Pointer, _ int, _ offload.Posting) error { return errAbsent }
