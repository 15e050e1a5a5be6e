// Package mesh runs kernels on unstructured meshes and other graphs.
//
// A [Set] is the cells, nodes or faces of a mesh, numbered as in your file. A [Map] leads from each
// element of one set to a few of another, and [Lists] to any number. [Partition] divides them among
// the devices. A [Field] has a value for each element of a set, and [For] runs a kernel for each.
// Through a map, that kernel gathers the values of its element's targets, or adds to them:
//
//	type spread struct {
//		Mass  mesh.Read[float64]    // of the cells
//		Share mesh.Scatter[float64] // of the nodes
//	}
//
//	func (k *spread) Run(cell mesh.Element) {
//		for corner := range 3 {
//			k.Share.Add(cell, corner, k.Mass.At(cell)/3)
//		}
//	}
//
//	mesh.For(q, cells, spread{Mass: mass.Read(), Share: share.Reduce(corners)})
//
// The result is that of a plain loop over the cells in your numbering, bit for bit, on any split
// and backend. Fences, files and checkpoints take a field as they take a buffer, and are in that
// numbering too.
//
// # How it works
//
// Each device keeps its elements in an order of its own (package layout). In the buffer of a field,
// they lie at the start of a long stretch of indices, the device's slab (slab.go). Behind them is
// room for ghosts, the copies of other devices' elements, and a map's table has positions in the
// slab. So all that the runtime sees is ordinary kernels on ordinary buffers, and exchanges.
//
// A kernel runs in stages (for.go): the interior while the ghosts travel, and then the border. One
// that adds also runs on the halo: those elements of other devices that add to this device's targets
// (halo.go). Sending their terms instead would take a second exchange, and several times the bytes.
//
// When a loop stays uneven, the cuts shift and all of this is made again (balance.go).
package mesh
