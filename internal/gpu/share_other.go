//go:build !linux

package gpu

func mayUse(string) bool { return false }
