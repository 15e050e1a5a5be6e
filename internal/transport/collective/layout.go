package collective

// A shape is all that the choice of an algorithm knows about the nodes.
type shape struct {
	members, nodes    int
	smallest, largest int // members on a node
}

func shapeOf(nodes []int) shape {
	_, sizes := numberNodes(nodes)
	s := shape{members: len(nodes), nodes: len(sizes), smallest: len(nodes)}
	for _, size := range sizes {
		s.smallest, s.largest = min(s.smallest, size), max(s.largest, size)
	}
	return s
}

// numberNodes numbers nodes from 0 as they first appear, and counts their members.
func numberNodes(nodes []int) (node, sizes []int) {
	node = make([]int, len(nodes))
	numbers := map[int]int{}
	k := 0
	for m, name := range nodes {
		if m == 0 || name != nodes[m-1] {
			var known bool
			k, known = numbers[name]
			if !known {
				k = len(sizes)
				numbers[name] = k
				sizes = append(sizes, 0)
			}
		}
		node[m] = k
		sizes[k]++
	}
	return node, sizes
}

// A layout lines the members up node by node. A place is an index in that line.
type layout struct {
	node  []int // of each member, from 0
	place []int // of each member
	order []int // the member at each place
	first []int // the first place of each node, then the number of members
}

func newLayout(nodes []int) *layout {
	node, sizes := numberNodes(nodes)
	l := &layout{node: node, place: make([]int, len(nodes)), order: make([]int, len(nodes)), first: make([]int, len(sizes)+1)}
	for k, size := range sizes {
		l.first[k+1] = l.first[k] + size
	}
	for m, k := range node {
		l.place[m] = l.first[k+1] - sizes[k]
		l.order[l.place[m]] = m
		sizes[k]--
	}
	return l
}

func (l *layout) nodes() int { return len(l.first) - 1 }

// on returns the members of a node.
func (l *layout) on(node int) []int { return l.order[l.first[node]:l.first[node+1]] }

func (l *layout) shape() shape {
	s := shape{members: len(l.order), nodes: l.nodes(), smallest: len(l.order)}
	for k := range l.nodes() {
		s.smallest, s.largest = min(s.smallest, len(l.on(k))), max(s.largest, len(l.on(k)))
	}
	return s
}

// mod returns a modulo n in [0, n).
func mod(a, n int) int { return (a%n + n) % n }

// count returns 0, 1, …, n-1.
func count(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
