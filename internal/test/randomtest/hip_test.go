//go:build hip && cgo && unix && amd64

package randomtest

func init() { gpu = "hip" }
