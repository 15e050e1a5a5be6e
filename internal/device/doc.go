// Package device is the interface between the executor and a backend: the memories
// of one rank's devices, and asynchronous work on them.
//
// Its folder also holds what the backends share. Package gpu is all of the CUDA and HIP
// backends but the calls of their drivers, abi finds and launches generated code, and
// hostmem allocates memory that C may keep. A new backend goes into the folder backend
// at the top. It implements [Backend], or for a GPU only gpu.Driver, calls [Register],
// and passes devicetest.
//
// These packages may import base, model and files.
package device
