//go:build !unix

package main

import "os"

// peakResident returns 0 for "not known".
func peakResident(*os.ProcessState) int64 { return 0 }
