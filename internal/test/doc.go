// Package test is the folder of tests that span packages, and of the kernels that they run,
// since a test file cannot have generated code. docs/testing.md says what each net catches.
//
// These packages may import anything, and only tests may import them.
package test
