package mutation

// A mutation replaces text that occurs once in a package. In the new text, OLD
// stands for the old, and BROKEN is true only while this mutation is tried.
type mutation struct {
	name          string
	pkg, old, new string
}

var mutations = []mutation{
	// Only edges order execution.
	{"a write does not wait for readers", "internal/model/region",
		"deps = append(deps, e.value.readers...)", "if !BROKEN { OLD }"},
	{"only the latest reader is kept", "internal/model/region",
		"func (t *Tracker) extended(readers []int, node int) []int {", "OLD\nif BROKEN { readers = nil }"},
	{"a sibling's write hides a read", "internal/plan/instr",
		"range [...]bool{true, false}", "range [...]bool{!BROKEN, BROKEN}"},

	// Tiles.
	{"a tile runs ahead of a pending read", "internal/plan/tiling",
		"!b.writes && accessed.Mode == access.Read", "OLD || BROKEN && !b.writes"},
	{"a link may overtake an earlier one's reads", "internal/plan/tiling",
		"!u.writes && !earlier.writes", "OLD || BROKEN && !earlier.writes"},

	// Horizons.
	{"pruning drops newer readers", "internal/model/region",
		"u.writer = Old", "if OLD; BROKEN { u.readers = nil }"},
	{"a horizon takes effect at once", "internal/plan/instr",
		"h.applied, h.latest = h.latest, e.last", "OLD; if BROKEN { h.applied = e.last }"},
	{"a horizon does not wait for all before it", "internal/plan/instr",
		"append(e.deps[:0], h.front.Nodes()...)", "slices.DeleteFunc(OLD, func(n int) bool { return BROKEN && n == h.front.Nodes()[0] })"},
	{"pruning forgets who holds what", "internal/plan/command",
		"return Batch{t, horizonCommands}, nil", "for _, b := range g.buffers { if BROKEN { b.holdings.Set(b.Bounds.Region(), everywhere) } }; OLD"},

	// Ownership.
	{"a write keeps the old copies", "internal/plan/command",
		"g.written(t.Distribution(i), b, false)",
		"func(h *holding) *holding { for _, old := range b.holdings.In(a.Region) { if BROKEN { h = &holding{writer: h.writer, copies: old.copies} } }; return h }(OLD)"},
	{"a rank without a chunk does not push", "internal/plan/command",
		"if len(run.Chunks) > 0 {\n\t\tg.emit(Command{Op: g.keep(&run, f)})", "if BROKEN && len(run.Chunks) == 0 { g.out = g.out[:0] }; OLD"},
	{"a rank without a chunk marks nothing stale", "internal/plan/command",
		"g.invalidate(b, f.elsewhere[i])", "if !BROKEN || len(run.Chunks) > 0 { OLD }"},

	// Awaiting in parts.
	{"a rank awaits all its chunks' data as one", "internal/plan/command",
		"return needs, all", "if BROKEN && len(needs) > 1 { needs = []need{{all, needs[0].worker, 0}} }; OLD"},
	{"what two chunks read is not cut off", "internal/plan/command",
		"!both.Empty() && !both.Equal(n.region)", "OLD && !BROKEN"},

	// Reductions.
	{"the old value is dropped", "internal/plan/command",
		"keepsOld: true}", "keepsOld: !BROKEN}"},
	{"a replaced value is counted", "internal/plan/command",
		"*next.pending = *h.pending", "OLD; next.pending.keepsOld = next.pending.keepsOld || BROKEN"},
	{"an idle device contributes", "internal/plan/command",
		"c.OfWorker(worker, b.Bounds).Intersect(r), combine",
		"map[bool]grid.Region{false: c.OfWorker(worker, b.Bounds), true: c.OfRank(rank, b.Bounds)}[BROKEN].Intersect(r), combine"},
	{"a new reduction does not cancel the old", "internal/plan/command",
		"if a.Mode == access.Reduce {", "if a.Mode == access.Reduce && !(BROKEN && !b.holdings.Where(a.Region, func(h *holding) bool { return h.pending != nil }).Empty()) {"},

	// Memory.
	{"a resize copies what is overwritten", "internal/plan/instr",
		"ln.forgetOverwritten(e, c.Chunks)", "if !BROKEN { OLD }"},
	{"a resize copies what is stale", "internal/plan/instr",
		"case *command.Invalidate:", "OLD\nif BROKEN { break }"},
	{"a transient read's copies are kept", "internal/plan/command",
		"transient && t.SoleUse(i)", "OLD && !BROKEN"},
	{"a transient read's memory is not freed", "internal/plan/instr",
		"if pick(l) {", "if pick(l) && !BROKEN {"},
	{"an allocation does not wait for a free", "internal/plan/instr",
		"e.extend(&al.frees[a.Memory])", "if !BROKEN { OLD }"},
}
