package dag

// UsesOf returns what a node touches. It is for tests, and is not a method so
// that users do not get it.
func UsesOf[K ~string](n *Node[K]) []Use { return n.info.Uses }
