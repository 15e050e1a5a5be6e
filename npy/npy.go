// Package npy loads and saves buffers as NumPy's .npy files.
//
// Each rank reads or writes only its own part of the file, so a buffer may be
// larger than any one node. The file must be on a file system that all ranks
// share. Every rank makes the same calls, and gets the same result or error.
//
// Numbers and booleans map to NumPy's types of the same size. An array element
// adds axes: a buffer of n elements of type [3]float32 has the shape (n, 3).
// A struct is a structured type with the same field names.
package npy

import (
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/files/bufferio"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// Save writes the buffer, as it is after the tasks submitted so far, to a file.
// The bytes do not depend on the number of ranks. A set of particles is saved as their list.
//
// Save is a submit: it returns at once, and a failure ends the run. The file
// appears whole or not at all, at the latest by the next Barrier or the end of
// the run. Until then, a file that had the name stays as it was.
func Save(q *celerity.Queue, path string, b buffer.Any) {
	call := bufferio.NewCall(q, "npy.Save")
	b, free := buffer.Flatten(b)
	defer free()
	file, err := bufferio.NewFile("", b)
	if err != nil {
		bufferio.Fail(call, fmt.Errorf("%s: %w", path, err))
		return
	}
	var target string
	bufferio.Save{
		Path:  path,
		Files: []bufferio.File{file},
		Begin: func() (draft string, err error) {
			target, err = atomicfile.Resolve(path)
			if err != nil {
				return "", err
			}
			return atomicfile.NewDraft(filepath.Dir(target)), nil
		},
		Commit: func(draft string, _ []npyfile.Checksum) error { return atomicfile.Commit(draft, target) },
	}.Submit(call)
}

// Shape returns the length of each axis of the array in a file.
func Shape(q *celerity.Queue, path string) ([]int, error) {
	header, err := bufferio.ReadHeader(bufferio.NewCall(q, "npy.Shape"), path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return header.Shape, nil
}

// An Option changes how a file is loaded.
type Option struct{ apply func(*bufferio.Load) }

// Finite makes a NaN or an infinity an error that gives the first one's index.
func Finite() Option { return Option{func(l *bufferio.Load) { l.Reader.Finite = true }} }

// Load1 makes a buffer from a file, and waits until it is filled. It sees what
// earlier calls of [Save] wrote.
//
// The file may have either byte order, C or Fortran order, and another numeric
// type than T. Floats are rounded to the nearest. A value that would overflow,
// or lose its fraction, is an error that gives its index. The fields of a
// struct are found by name, in any order and case, and others are skipped.
//
// After an error about the file the run can go on. If the file is missing, the
// error matches [io/fs.ErrNotExist].
func Load1[T any](q *celerity.Queue, path string, options ...Option) (buffer.Buffer1[T], error) {
	call := bufferio.NewCall(q, "npy.Load1")
	return load[T](call, path, options, 1, func(n []int) buffer.Buffer1[T] { return buffer.New1[T](q, n[0]).Named(path) })
}

// Load2 is [Load1] in two dimensions.
func Load2[T any](q *celerity.Queue, path string, options ...Option) (buffer.Buffer2[T], error) {
	call := bufferio.NewCall(q, "npy.Load2")
	return load[T](call, path, options, 2, func(n []int) buffer.Buffer2[T] { return buffer.New2[T](q, n[0], n[1]).Named(path) })
}

// Load3 is [Load1] in three dimensions.
func Load3[T any](q *celerity.Queue, path string, options ...Option) (buffer.Buffer3[T], error) {
	call := bufferio.NewCall(q, "npy.Load3")
	return load[T](call, path, options, 3, func(n []int) buffer.Buffer3[T] { return buffer.New3[T](q, n[0], n[1], n[2]).Named(path) })
}

type freeable interface {
	buffer.Any
	Free()
}

func load[T any, B freeable](q bufferio.Call, path string, options []Option, dims int, create func(lengths []int) B) (B, error) {
	var none B
	l, err := prepare(q, path, reflect.TypeFor[T](), dims)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&l)
		}
	}
	b := create(l.Reader.Lengths)
	l.Buffer = storage.Of(b)
	if _, err := l.Run(q); err != nil {
		b.Free()
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func prepare(q bufferio.Call, path string, elem reflect.Type, dims int) (l bufferio.Load, err error) {
	if err := storage.CheckPlain(elem); err != nil {
		return l, err
	}
	l.Path = path
	l.Header, err = bufferio.ReadHeader(q, path)
	if err != nil {
		return l, err
	}
	l.Reader, err = l.Header.NewReader(elem, dims)
	if err != nil {
		return l, err
	}
	// An array without elements may have any lengths, and making its buffer would end the run.
	return l, storage.CheckSize(grid.Size(l.Reader.Lengths...), max(int(elem.Size()), 1))
}
