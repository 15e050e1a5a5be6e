// Package irregular is the folder of what prepares unstructured meshes and sparse matrices:
// team runs ordinary Go once for each device, partition gives each element a device, and
// layout orders the elements of each device and finds what it needs from the others.
//
// These packages may import package celerity, as a user's library would, and all below it.
// The public packages mesh, gmsh and sparse are their fronts.
package irregular
