package fft

// No transform that fits into a tile has more stages than 3⁵.
const mostStages = 5

// A geometry is all that is the same for a pass in either precision.
type geometry struct {
	Points     int // of each short transform
	Stages     [mostStages]stage
	StageCount int
	Order      [slots]uint8 // the slot in which the stages leave each result of the first transform

	// A group does up to Width transforms, so each lane has up to 1<<Shift. Point j of its
	// transform b lies in the slot j<<Shift + b.
	Width, Shift int
	// Axis is 1 on the pass's axis. Across is 1 on the axis along which the lanes have
	// neighbouring lines, if there is one, and that ends at End. Otherwise a run ends at End.
	Axis, Across [3]int
	End          int
	// A run takes so many tiles, which start TileStep places apart.
	TilesPerRun, TileStep int

	// A group fills its tile up to Refills times, which spreads the cost of its start. Each time
	// it goes Next further in the range, which ends at Last.
	Refills    int
	Next, Last [3]int

	// The first 1<<Crew rows of items share the work. A CPU runs the rows one after another,
	// so there the first does all of it, in the order of memory.
	Crew int
	// So an item's points lie Step apart in a transform, and SlotStep apart in the tile.
	Step, SlotStep int

	From, To side
	// Factors says where the table has those of the points, and then those of the results.
	Factors [2]walk
}

// A walk says where on a line, or in a table, the points of the short transforms lie.
type walk struct {
	Start, PerRun, PerPlace, PerPoint int
	// It has the first Points points of every transform, and one more of those in the first
	// Places places. Any other point is zero, and any other result is dropped.
	Points, Places int
}

func (w walk) empty() bool { return w.Points+w.Places == 0 }

// A side is how a pass reads or writes its buffer.
type side struct {
	walk
	Origin [3]int // of the buffer, in the indices of the lines
	// Swap is 1 to exchange the real and the imaginary parts. That before and after a forward
	// transform makes it an inverse one.
	Swap int
}

// A share is the transforms of one group.
type share struct {
	line       [3]int // the first; 0 on the pass's axis
	run, place int
	count      int
	inRun      int // 1 if they are neighbours in a run, and else 0
}

func (g *geometry) shareAt(item [3]int) share {
	number := dot(item, g.Axis)
	s := share{run: number / g.TilesPerRun, place: number % g.TilesPerRun * g.TileStep, inRun: 1 - dot(g.Across, g.Across)}
	for a := range item {
		s.line[a] = item[a] - number*g.Axis[a]
	}
	s.count = min(g.Width, g.End-dot(item, g.Across)-s.inRun*s.place)
	return s
}

func dot(a, b [3]int) int { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// A strand is the points of one transform that one item moves: j, j+step and so on.
type strand struct {
	transform, batch int
	j, step, count   int
}

// follow returns the position of a strand's first point in a walk, and the way from one point to the next.
func (s *share) follow(of strand, w walk) (position, pace int) {
	return w.Start + s.run*w.PerRun + (s.place+of.transform*s.inRun)*w.PerPlace + of.j*w.PerPoint, of.step * w.PerPoint
}

// eachStrand visits those of an item.
func (g *geometry) eachStrand(s *share, w walk, row, lane int, visit func(strand)) {
	crew := g.Crew & 7
	for round := range 1 + min(w.Places, 1) {
		from, to, transforms := 0, w.Points, s.count
		if round == 1 { // transforms in different lines all have the same place
			from, to, transforms = w.Points, w.Points+1, min(s.count, (w.Places-s.place)*(s.inRun+(1-s.inRun)*s.count))
		}
		for batch := range (transforms + lanes - 1) / lanes {
			if transform, j := batch*lanes+lane, from+row; transform < transforms {
				visit(strand{transform: transform, batch: batch, j: j, step: g.Step, count: (to - j + 1<<crew - 1) >> crew})
			}
		}
	}
}

// slot returns where a tile has point or result n of a strand.
func (g *geometry) slot(of strand, n int, result bool) int {
	if result {
		return int(g.Order[(of.j+n*of.step)&(slots-1)]) + of.batch
	}
	return of.j*(1<<(g.Shift&7)) + of.batch + n*g.SlotStep
}

// A path has the indices of a strand's first point in a buffer, and from one point to the next.
type path struct{ i, j, k, di, dj, dk int }

func (g *geometry) pathOf(s *share, of strand, in *side) path {
	position, pace := s.follow(of, in.walk)
	on := func(a int) int { return s.line[a] - in.Origin[a] + of.transform*g.Across[a] + position*g.Axis[a] }
	return path{on(0), on(1), on(2), pace * g.Axis[0], pace * g.Axis[1], pace * g.Axis[2]}
}
