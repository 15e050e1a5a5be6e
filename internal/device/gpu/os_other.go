//go:build !linux

package gpu

import "os"

func mayUse(string) bool          { return false }
func heldByAnother(*os.File) bool { return false }
