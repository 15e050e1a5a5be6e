// Package randomtest checks the compiler on kernels that nobody wrote.
//
// A seed stands for one kernel. The test writes a batch of them into a temporary
// module, beside the program in testdata/batch, runs the generator, and builds the
// result. That program runs each kernel as Go and as generated code, over several
// ranges and shapes of view, and names those whose bits or faults differ. To run
// seeds 500 to 539:
//
//	go test ./internal/test/randomtest -first 500 -kernels 40
//
// That tries gcc and clang. With the tag cuda or hip it tries the GPU instead, and
// -targets chooses any of the three. Compiling is nearly all of the cost, so the
// seed also picks one vector width for each C compiler and one variant of the
// device code, unless -every is set.
//
// A kernel that once failed is copied to testdata/kept, from the folder that -keep
// names, and then runs with seed 0's batch.
package randomtest
