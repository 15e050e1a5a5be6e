//go:build (cuda || hip) && cgo && linux

package nccl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include "api.h"

#define MEMBER(result, name, parameters) result (*name) parameters;
typedef struct { CEL_NCCL_FUNCTIONS(MEMBER) } functions;

// load returns NULL, or why it failed. dlerror is per thread, so it is fetched here.
static char *load(const char *file, functions *f) {
	void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
	if (!library) return strdup(dlerror());
#define FIND(result, name, parameters) if (!(f->name = dlsym(library, #name))) return strdup(dlerror());
	CEL_NCCL_FUNCTIONS(FIND)
	return NULL;
}

static const char *error_text(functions *f, int result) { return f->ncclGetErrorString(result); }
static const char *last_error(functions *f) { return f->ncclGetLastError(NULL); }
static int unique_id(functions *f, cel_nccl_id *id) { return f->ncclGetUniqueId(id); }
static int join(functions *f, void **comm, int members, cel_nccl_id *id, int member) {
	cel_nccl_config config = CEL_NCCL_NON_BLOCKING;
	return f->ncclCommInitRankConfig(comm, members, *id, member, &config);
}
static int state(functions *f, void *comm) {
	int state, result = f->ncclCommGetAsyncError(comm, &state);
	return result == CEL_NCCL_SUCCESS ? state : result;
}
static int finalize(functions *f, void *comm) { return f->ncclCommFinalize(comm); }
static int destroy(functions *f, void *comm) { return f->ncclCommDestroy(comm); }
static int abort_comm(functions *f, void *comm) { return f->ncclCommAbort(comm); }
static int group_start(functions *f) { return f->ncclGroupStart(); }
static int group_end(functions *f) { return f->ncclGroupEnd(); }

enum { ALL_GATHER, REDUCE_SCATTER, ALL_REDUCE, BROADCAST, REDUCE };

static int enqueue(functions *f, void *comm, void *stream, int kind, int type, void *src, void *dst, size_t count, int root) {
	switch (kind) {
	case ALL_GATHER: return f->ncclAllGather(src, dst, count, type, comm, stream);
	case REDUCE_SCATTER: return f->ncclReduceScatter(src, dst, count, type, CEL_NCCL_SUM, comm, stream);
	case ALL_REDUCE: return f->ncclAllReduce(src, dst, count, type, CEL_NCCL_SUM, comm, stream);
	case BROADCAST: return f->ncclBroadcast(src, dst, count, type, root, comm, stream);
	default: return f->ncclReduce(src, dst, count, type, CEL_NCCL_SUM, root, comm, stream);
	}
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// A library stays loaded for good.
type library struct{ f C.functions }

// load opens the first of the files that has every function.
func load(files []string) (*library, error) {
	var reasons []string
	for _, file := range files {
		l, name := new(library), C.CString(file)
		why := C.load(name, &l.f)
		C.free(unsafe.Pointer(name))
		if why == nil {
			return l, nil
		}
		reasons = append(reasons, C.GoString(why))
		C.free(unsafe.Pointer(why))
	}
	return nil, fmt.Errorf("no release from 2.14 on can be loaded: install one, or add its folder to LD_LIBRARY_PATH (%s)", strings.Join(reasons, "; "))
}

// check takes a call that is still in progress for a success.
func (l *library) check(call string, result C.int) error {
	if result == C.CEL_NCCL_SUCCESS || result == C.CEL_NCCL_IN_PROGRESS {
		return nil
	}
	text := C.GoString(C.error_text(&l.f, result))
	if detail := strings.TrimSpace(C.GoString(C.last_error(&l.f))); detail != "" {
		text += ": " + detail
	}
	return fmt.Errorf("%s: %s", call, text)
}

func (l *library) uniqueID() (id ID, err error) {
	err = l.check("ncclGetUniqueId", C.unique_id(&l.f, (*C.cel_nccl_id)(unsafe.Pointer(&id))))
	return id, err
}

// join keeps the handle in C's memory: some releases store it again from a thread of their own.
func (l *library) join(id ID, member, members int) (handle *unsafe.Pointer, err error) {
	handle = (*unsafe.Pointer)(C.calloc(1, C.size_t(unsafe.Sizeof(*handle))))
	return handle, l.check("ncclCommInitRankConfig", C.join(&l.f, handle, C.int(members), (*C.cel_nccl_id)(unsafe.Pointer(&id)), C.int(member)))
}

// settled reports whether the latest call has done all that it does on the host.
func (l *library) settled(comm unsafe.Pointer) (bool, error) {
	state := C.state(&l.f, comm)
	return state == C.CEL_NCCL_SUCCESS, l.check("ncclCommGetAsyncError", state)
}

func (l *library) finalize(comm unsafe.Pointer) error {
	return l.check("ncclCommFinalize", C.finalize(&l.f, comm))
}

// release destroys a finalised communicator, or aborts any other.
func (l *library) release(handle *unsafe.Pointer, finalised bool) error {
	defer C.free(unsafe.Pointer(handle))
	switch {
	case *handle == nil:
		return nil
	case finalised:
		return l.check("ncclCommDestroy", C.destroy(&l.f, *handle))
	}
	return l.check("ncclCommAbort", C.abort_comm(&l.f, *handle))
}

var types = [...]C.int{
	reduce.Int8: C.CEL_NCCL_UINT8, reduce.Int32: C.CEL_NCCL_UINT32, reduce.Int64: C.CEL_NCCL_UINT64,
	reduce.Float32: C.CEL_NCCL_FLOAT32, reduce.Float64: C.CEL_NCCL_FLOAT64,
}

// enqueue issues a call as one group. NCCL has no uneven shares, so those become
// a broadcast or a reduction each.
func (l *library) enqueue(comm, stream unsafe.Pointer, member int, p offload.Posting) error {
	kind, pieces := C.int(C.ALL_REDUCE), []offload.Piece{{Count: p.Counts[0], Src: p.Src, Dst: p.Dst}}
	switch gathers := p.Kind == collective.AllGather; {
	case p.Kind == collective.AllReduce:
	case gathers && p.Even():
		kind, pieces[0].Src = C.ALL_GATHER, unsafe.Add(p.Dst, member*p.Counts[0]*p.Number.Size())
	case p.Even():
		kind = C.REDUCE_SCATTER
	case gathers:
		kind, pieces = C.BROADCAST, p.Pieces(member, math.MaxInt)
	default:
		kind, pieces = C.REDUCE, p.Pieces(member, math.MaxInt)
	}
	err := l.check("ncclGroupStart", C.group_start(&l.f))
	if err != nil {
		return err
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		piece := pieces[i]
		err = l.check("enqueueing", C.enqueue(&l.f, comm, stream, kind, types[p.Number], piece.Src, piece.Dst, C.size_t(piece.Count), C.int(piece.Root)))
	}
	return cmp.Or(err, l.check("ncclGroupEnd", C.group_end(&l.f)))
}
