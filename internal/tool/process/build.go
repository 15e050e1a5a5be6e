package process

import (
	"runtime/debug"
	"slices"
	"strings"
)

// Module is the library's module path.
const Module = "github.com/celerity-go/celerity"

// Library returns the library's entry among a binary's modules, or nil.
func Library(build *debug.BuildInfo) *debug.Module {
	for _, m := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if m.Path == Module {
			return m
		}
	}
	return nil
}

// HasTag reports whether a binary has the part that a tag switches on. Each of
// those needs cgo too.
func HasTag(build *debug.BuildInfo, tag string) bool {
	settings := map[string]string{}
	for _, s := range build.Settings {
		settings[s.Key] = s.Value
	}
	return settings["CGO_ENABLED"] != "0" && slices.Contains(strings.Split(settings["-tags"], ","), tag)
}
