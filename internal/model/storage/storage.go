// Package storage is the untyped side of a buffer: what the public handles in
// package buffer and the layers above them share.
package storage

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
)

// A Buffer describes a buffer. It holds no data. Only the program's goroutine
// touches Freed and Used. The other plain fields never change.
type Buffer struct {
	Owner Registry
	ID    int // in order of creation, so the same on every rank
	// Slot is the ID of the first in a line of buffers with the same bounds and elements, each
	// made after the one before was freed. The temporary buffers of a loop get the same slots in
	// each turn, so what has been worked out for one turn serves the next. Ranks agree on it too.
	Slot     int
	Name     atomic.Pointer[string]
	Site     callsite.Site // where it was made
	Bounds   grid.Box
	Elem     reflect.Type
	ElemSize int
	Contents Contents // that it was made with
	Freed    bool
	Used     bool // by a task, so it may have other contents by now
	Library  Library
}

// String names the buffer in messages.
func (b *Buffer) String() string {
	if name := b.Name.Load(); name != nil {
		return fmt.Sprintf("buffer %q", *name)
	}
	return fmt.Sprintf("buffer %d (made at %s)", b.ID, b.Site)
}

// Label names the buffer in graphs.
func (b *Buffer) Label() string {
	if name := b.Name.Load(); name != nil {
		return *name
	}
	return fmt.Sprintf("B%d", b.ID)
}

// Contents says what a new buffer holds.
type Contents uint8

const (
	Unwritten Contents = iota // nothing: reading it is an error
	Zeros                     // zeros, which take no memory until they are used
	Given                     // a copy of the caller's data
)

// A Registry is the queue that buffers belong to.
type Registry interface {
	// Create numbers the buffer. Given contents are copied from data, which has
	// the given number of elements, before it returns.
	Create(b *Buffer, contents Contents, data unsafe.Pointer, elements int)
	Free(b *Buffer, at callsite.Site)
	// Sites finds the places in the queue's program.
	Sites() *callsite.Finder
}
