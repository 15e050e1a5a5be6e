// Package algorithms has the generated code of packages scan, sorting and particles for the types that their
// tests use, since a test file can have none.
package algorithms

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/scan"
	"github.com/celerity-go/celerity/sorting"
)

// A Record is an element with padding.
type Record struct {
	Index int
	Tag   uint8
}

var (
	_ = scan.Inclusive[int32]
	_ = scan.Compact[Record]
	_ = sorting.ByKey[float64, Record]
	_ = sorting.Scatter[int32, Record]
)
