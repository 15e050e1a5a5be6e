//go:build !(cgo && linux)

package rtc

import "errors"

var errUnsupported = errors.New("run-time compilers need Linux and cgo")

type library struct{}

func open(Vendor, string) (library, error)               { return library{}, errUnsupported }
func (library) identity() string                         { return "" }
func (library) compile(string, []string) (Output, error) { return Output{}, errUnsupported }
