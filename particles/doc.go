// Package particles keeps a set of particles, of any struct, in the cells of a grid.
//
// To a kernel a set is like a buffer with one more axis, whose length differs from cell to
// cell. The kernel runs over the cells, and goes through the particles of each:
//
//	for n := range k.Ions.Len(y, x) {
//		ion := k.Ions.At(y, x, n)
//		...
//		k.Ions.Set(y, x, n, ion)
//	}
//
// So it uses the fields of the grid through their usual mappers. A kernel that changes a position
// leaves the particle in its cell until the next Move, which takes it to its new one, however far
// away that is. The particles of a cell are then in the order that they had in the set, which goes
// cell by cell and row by row. That order, and so n, depends on no split.
//
// Each device has a slab of the grid's first axis, and a list with the particles in it. A list
// grows and shrinks as needed, and the slabs follow the particles. A set can be given to npy.Save,
// to a checkpoint and to vtk.Points.
//
// The work is done by ordinary kernels. They are generic, so `celerity gen` compiles them into
// the package that makes the set.
package particles

//go:generate go tool celerity gen

// The files, from the user's side down:
//
//	set1.go to set3.go  the sets and their accessors, for each number of axes
//	set.go              what those share: Move and Add
//	neighbours.go       the copy that a kernel reads the cells around its own in
//	balance.go          the slabs, which sets of one length share
//	cuts.go             when and where to cut those anew
//	room.go             the memory that uneven slabs may take
//	recut.go            how a set goes over to other slabs
//	move.go             the steps of a move
//	channels.go         the room for the particles that go from one device to another
//	bins.go             the counting sort
//	lists.go            the buffers that grow and shrink
