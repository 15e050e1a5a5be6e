// Package files is the folder of the formats that users store, and of the safe ways to read
// and replace a file. A new format's reader and writer go here, beside npyfile, and its
// functions for users go into a public package, beside npy. A format that is only written
// needs nothing here: it builds on the public package output, as vtk does.
//
// These packages may import base and model. The exception is bufferio, which moves buffers
// to and from files with host tasks, and so stands above package celerity.
package files
