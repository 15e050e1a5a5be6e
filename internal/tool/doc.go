// Package tool is the folder of the commands of cmd/celerity, other than gen, which is in
// compiler. No user's program compiles any of it.
//
// These packages may import any other, but not those of test.
package tool
