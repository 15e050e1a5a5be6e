// Package compiler is the folder of `celerity gen`. Package load finds the kernels of a Go
// package, lower turns each into the form of package ir, cpucode and gpucode write that as
// C and as device source, and gen makes the files.
//
// These packages may import base, model and device/abi, which is their contract with the
// runtime. No user's program compiles any of them.
package compiler
