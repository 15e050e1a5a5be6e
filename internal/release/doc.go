// Package release has only tests, of what holds for the repository as a whole:
// the recorded API stays, packages keep to their layers and have their code
// for each system, and the manual's snippets compile.
package release
