package reduce

import _ "embed"

// WindowSource is the arithmetic of a Window for NVRTC and hipRTC. Kernels and
// the backend's own sums share it. It needs the types i64, u64 and f64, and the
// macros DEVICE and EACH.
//
//go:embed window.cu
var WindowSource string
