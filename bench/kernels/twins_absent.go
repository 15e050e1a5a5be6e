//go:build !(cgo && unix)

package main

import "errors"

type library struct{}

var errNoCgo = errors.New("the twins in C need cgo and a Unix system")

func compileTwins(string) (library, error)             { return library{}, errNoCgo }
func (library) find(string, []uintptr) (func(), error) { return nil, errNoCgo }
