package collective

import "slices"

// directInsideNode is the most members of a node that exchange blocks directly
// in the local phase. The GPUs of a node are that few, and have links of their
// own to each other; a rank for each core is many more.
const directInsideNode = 8

// A twoLevel builds one member's schedule in two levels.
//
// A one-level algorithm runs among whole nodes. On each node, every place of
// the layout has one carrier, which does that node's sending and receiving for
// the place's blocks. Places are dealt out in turn, starting so that a member
// carries its own. Equal nodes thus fall into rails: rail r is the member with
// the index r on every node. With unequal nodes a message between two nodes falls into more
// pieces, but the members of a node still carry equal shares of any run of
// places, to within one.
type twoLevel struct {
	*layout
	home, rail int // this member's node, and its index there
	// blocks appends the blocks of a place, of those that come from a node.
	// Only an all-to-all minds the node.
	blocks func(to []int, place, origin int) []int
	steps  []Step
}

func (l *layout) twoLevel(k Kind, a Algorithm, member, root int) []Step {
	t := &twoLevel{layout: l, home: l.node[member], rail: l.place[member] - l.first[l.node[member]]}
	block := l.order
	if freeBlocks(k) {
		block = l.byRail()
	}
	t.blocks = func(to []int, place, _ int) []int { return append(to, block[place]) }

	nodes := everyone(l.nodes(), t.home)
	local := everyone(len(l.on(t.home)), t.rail)
	between, inside := levels(k, a, len(local.members))
	rootRail := l.place[root] - l.first[l.node[root]]
	atRoot := l.node[root] == t.home

	switch k {
	case AllGather, AllReduce:
		t.betweenNodes(nodes.allGather(between))
		t.insideNode(local.allGather(inside))
	case Scatter:
		if atRoot {
			t.insideNode(local.scatter(inside, rootRail))
		}
		t.betweenNodes(nodes.scatter(between, l.node[root]))
	case Broadcast:
		share := local.allGather(inside)
		if atRoot {
			t.insideNode(local.scatter(Direct, rootRail))
			share = slices.DeleteFunc(share, func(s Step) bool {
				return s.Op == Send && s.Peer == rootRail || s.Op == Receive && t.rail == rootRail
			})
		}
		t.betweenNodes(nodes.broadcast(between, l.node[root]))
		t.insideNode(share)
	case AllToAll:
		t.allToAll(nodes.allToAll(between))
	}
	return t.steps
}

// levels returns the one-level algorithms of which a two-level one is made, on
// a node with the given number of members.
func levels(k Kind, a Algorithm, members int) (between, inside Algorithm) {
	between, inside = Recursive, Recursive
	switch {
	case a == TwoLevel && k.Rooted():
		between = Tree
	case a == TwoLevelRing && (k == Gather || k == Scatter || k == AllToAll):
		between = Direct
	case a == TwoLevelRing:
		between, inside = Ring, Ring
	}
	if members <= directInsideNode || k == Gather || k == Scatter || k == AllToAll {
		inside = Direct
	}
	return between, inside
}

// freeBlocks reports whether no block belongs to a member, so that a schedule
// may deal them out as it likes.
func freeBlocks(k Kind) bool { return k == AllReduce || k == Broadcast || k == Reduce }

// byRail gives each place a block such that the blocks of a rail form one run.
func (l *layout) byRail() []int {
	rails := l.shape().largest
	block, next := make([]int, len(l.order)), 0
	for rail := range rails {
		for place := rail; place < len(block); place += rails {
			block[place] = next
			next++
		}
	}
	return block
}

// carrier returns the rail that carries a place on a node.
func (l *layout) carrier(node, place int) int { return mod(place-l.first[node], len(l.on(node))) }

// firstCarried returns the first place from lo on that a rail of the home node carries.
func (t *twoLevel) firstCarried(rail, lo int) int {
	return lo + mod(rail-t.carrier(t.home, lo), len(t.on(t.home)))
}

func (t *twoLevel) add(op Op, peer int, blocks []int) {
	if len(blocks) > 0 {
		slices.Sort(blocks)
		t.steps = append(t.steps, Step{Op: op, Peer: peer, Blocks: blocks})
	}
}

// betweenNodes adds this member's share of a schedule among nodes. A block of
// that schedule is origin*nodes+node, and stands for the places of the node.
func (t *twoLevel) betweenNodes(steps []Step) {
	stride := len(t.on(t.home))
	var pieces [][]int
	for _, s := range steps {
		peers := t.on(s.Peer)
		pieces = append(pieces[:0], make([][]int, len(peers))...)
		for _, b := range s.Blocks {
			origin, node := b/t.nodes(), b%t.nodes()
			for place := t.firstCarried(t.rail, t.first[node]); place < t.first[node+1]; place += stride {
				rail := t.carrier(s.Peer, place)
				pieces[rail] = t.blocks(pieces[rail], place, origin)
			}
		}
		for rail, blocks := range pieces {
			t.add(s.Op, peers[rail], blocks)
		}
	}
}

// insideNode adds a schedule among the rails of the home node. A block of that
// schedule stands for all that a rail carries.
func (t *twoLevel) insideNode(steps []Step) {
	peers := t.on(t.home)
	for _, s := range steps {
		blocks := make([]int, 0, len(s.Blocks)*(len(t.order)/len(peers)+1))
		for _, rail := range s.Blocks {
			for place := t.firstCarried(rail, 0); place < len(t.order); place += len(peers) {
				blocks = t.blocks(blocks, place, 0)
			}
		}
		t.add(s.Op, peers[s.Peer], blocks)
	}
}

// allToAll hands each block to the local carrier of its destination, and then
// follows a schedule among nodes.
func (t *twoLevel) allToAll(amongNodes []Step) {
	n, peers := len(t.order), t.on(t.home)
	handed := func(from, to int) []int {
		var blocks []int
		for place := t.firstCarried(to, 0); place < n; place += len(peers) {
			blocks = append(blocks, peers[from]*n+t.order[place])
		}
		return blocks
	}
	for d := 1; d < len(peers); d++ {
		to, from := mod(t.rail+d, len(peers)), mod(t.rail-d, len(peers))
		t.add(Send, peers[to], handed(t.rail, to))
		t.add(Receive, peers[from], handed(from, t.rail))
	}
	t.blocks = func(to []int, place, origin int) []int {
		for _, from := range t.on(origin) {
			to = append(to, from*n+t.order[place])
		}
		return to
	}
	t.betweenNodes(amongNodes)
}
