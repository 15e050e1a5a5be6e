// Package randomtest checks the compiler on kernels that nobody wrote.
//
// A seed stands for one kernel. The test writes a batch of them into a temporary
// module, beside the program in testdata/batch, runs the generator, and builds the
// result. That program runs each kernel as Go and as generated code, and names those
// whose bits differ. To run seeds 500 to 539:
//
//	go test ./internal/compiler/randomtest -first 500 -kernels 40
//
// That tries gcc and clang, at every vector width that the CPU has. With the tag
// cuda or hip it tries the GPU instead.
package randomtest
