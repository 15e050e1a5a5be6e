// Package csource has what the emitters for CPUs and for GPUs both do with C text.
package csource

import "regexp"

var commentOrBlank = regexp.MustCompile(`(?m)^\s*(//.*)?\n`)

// WithoutComments shortens a prelude, of which every package with kernels has a copy.
func WithoutComments(prelude string) string { return commentOrBlank.ReplaceAllString(prelude, "") }
