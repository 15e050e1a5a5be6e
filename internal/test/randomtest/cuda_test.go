//go:build cuda && cgo && unix && amd64

package randomtest

func init() { gpu = "cuda" }
