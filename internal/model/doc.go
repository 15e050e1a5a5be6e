// Package model is the folder of what a program says, in the untyped form in which the
// runtime handles it: buffers (storage), accessors (access), range mappers (mapping),
// reductions (reduce), kernels (launch), and how a range is cut (split) over the ranks and
// devices of a job (machine). A new kind of built-in mapper starts in mapping.
//
// These packages may import base. The public packages buffer and rangemapper are their
// typed fronts.
package model
