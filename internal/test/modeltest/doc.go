// Package modeltest tests the programming model as a user meets it: small
// programs on the public API, each run on several splits and compared with an
// answer worked out in plain Go.
//
// The kernels are here because test files cannot have generated code. The tests
// run on the go and cpu backends, or on the one that CELERITY_BACKEND or a build
// tag names:
//
//	scripts/standin cuda go test -tags cuda ./internal/test/modeltest
package modeltest

//go:generate go tool celerity gen
