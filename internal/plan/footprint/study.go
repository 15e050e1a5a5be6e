package footprint

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// maxStudies is enough for the kernels of a loop on every level of a hierarchy of grids.
// Beyond eagerStudies, one is remembered only when it is asked for a second time.
const (
	maxStudies   = 1 << 10
	eagerStudies = 64
)

// An Examiner makes and remembers the studies of one rank's tasks. It belongs to the
// program's goroutine.
type Examiner struct {
	Rank int

	prover   prover
	coverage coverage
	codes    map[*launch.Kernel]*code
	studies  map[studyKey]*Study // nil for one that has been asked for once
	// Spare is the latest study if nothing has kept it. A loop that moves its range or a
	// mapper makes each of its studies in the memory of the last.
	spare  *Study
	lemmas map[lemmaKey]lemma
	inputs []int64 // of the kernel that is being judged
	draft  Verdict
}

type studyKey struct {
	of   *launch.Struct
	hash uint64
}

// A Study is what is known of the tasks that differ only in their plain values, and in
// which buffers of the same shapes they use.
type Study struct {
	*Examiner
	code   *code // nil without generated code
	split  *split.Split
	cuts   [3]bool // the axes that some job would cut
	grain  [3]int  // the lengths of the smallest chunk that the options allow
	uses   []use
	shapes uint64 // a hash of the bounds of the uses

	// These could not be settled without the values of the inputs.
	unproved   []*abi.Access
	rivals     []rivalry
	readers    []reader
	candidates []candidate
	depends    uint64 // the bits of the inputs that they depend on

	verdicts []*Verdict
	recent   map[uint64]*Verdict // by a hash of the inputs
	latest   uint64              // the hash whose verdict was given last, and that verdict
	given    *Verdict

	// A count of steps gives an input a new value each time. So once there have been
	// several values, forCounts is the study of any that are not negative or huge.
	forCounts  *Study
	onlyCounts bool // this is such a study
}

const (
	fewValues = 8
	maxRecent = 1 << 10
	maxCount  = 1 << 40
)

// A use is a task's access to a buffer.
type use struct {
	mapper   mapping.Mapper
	mode     access.Mode
	bounds   grid.Box
	first    int          // the first field that has the same buffer
	rule     *access.Rule // nil under a user's own mapper
	itemRule *access.Rule // see confined
	shares   []share      // under a user's own mapper
	shared   sharing      // of a writer
}

// A Verdict says how a kernel must run. Equal verdicts of a study are one pointer.
type Verdict struct {
	Checks     []access.Check // as in a launch
	Snapshots  []int          // the fields that must read a copy of their regions
	Overwrites []int          // the Writes that are sure to set all of theirs
}

// ChangesAccesses reports whether the verdict has Snapshots or Overwrites.
func (v *Verdict) ChangesAccesses() bool { return len(v.Snapshots)+len(v.Overwrites) > 0 }

// unconditional is the verdict on a kernel that may run as it is.
var unconditional Verdict

// Study returns the study of a task, or the reason why no job could run it. It calls
// the task's mappers, which may panic. The study is valid until the next call, or see Keep.
func (e *Examiner) Study(t *task.Task, cuts [3]bool) (*Study, error) {
	key := studyKey{t.Struct, t.Split.Hash}
	for a := range cuts {
		key.hash = digest.Flag(digest.Flag(key.hash, cuts[a]), t.Uncut[a])
	}
	for i := range t.Accesses {
		a := &t.Accesses[i]
		key.hash = digest.Box(digest.Ints(digest.Mix(key.hash, mapping.Hash(a.Mapper)), int(a.Mode), t.FirstUse(i)), a.Buffer.Bounds)
	}
	s, asked := e.studies[key]
	if s != nil {
		return s, nil
	}
	if e.spare == nil {
		e.spare = new(Study)
	}
	s = e.prepare(e.spare, t, cuts)
	if !t.Split.Range.Empty() {
		if err := s.begin(t); err != nil {
			return nil, err
		}
	}
	if e.studies == nil {
		e.studies = map[studyKey]*Study{}
	} else if len(e.studies) == maxStudies {
		clear(e.studies)
	}
	if asked || len(e.studies) < eagerStudies {
		e.studies[key] = s.Keep()
	} else {
		e.studies[key] = nil
	}
	return s, nil
}

// Keep makes the study valid for ever.
func (s *Study) Keep() *Study {
	if s.spare == s {
		s.spare = nil
	}
	return s
}

// prepare makes s, whose memory it uses again, the empty study of a task.
func (e *Examiner) prepare(s *Study, t *task.Task, cuts [3]bool) *Study {
	uses := slices.Grow(s.uses[:0], len(t.Accesses))[:len(t.Accesses)]
	*s = Study{Examiner: e, code: e.codeOf(t.Kernel), split: t.Split, cuts: cuts, grain: t.Grain(), uses: uses, unproved: s.unproved[:0], candidates: s.candidates[:0]}
	for i := range uses {
		a, rule := &t.Accesses[i], uses[i].rule
		s.shapes = digest.Box(s.shapes, a.Buffer.Bounds)
		uses[i] = use{mapper: a.Mapper, mode: a.Mode, bounds: a.Buffer.Bounds, first: t.FirstUse(i)}
		if m, builtIn := a.Mapper.(mapping.Affine); builtIn && t.Kernel != nil {
			if rule == nil {
				rule = new(access.Rule)
			}
			uses[i].rule = rule.Set(m, s.split.Range, s.split.Step, s.grain, a.Buffer.Bounds)
		}
	}
	return s
}

func (s *Study) ruleOf(m mapping.Affine, bounds grid.Box) *access.Rule {
	return access.NewRule(m, s.split.Range, s.split.Step, s.grain, bounds)
}

func (e *Examiner) codeOf(k *launch.Kernel) *code {
	if k == nil || abi.Describe(k.Code) == nil {
		return nil
	}
	if e.codes == nil {
		e.codes = map[*launch.Kernel]*code{}
	}
	if e.codes[k] == nil {
		e.codes[k] = newCode(&abi.Describe(k.Code).Accesses)
	}
	return e.codes[k]
}

// begin settles all that holds whatever the kernel's values are.
func (s *Study) begin(t *task.Task) error {
	if err := s.checkCuts(t); err != nil || t.Kernel == nil {
		return err
	}
	if s.code != nil {
		s.prover.use(s.code, s.uses, nil)
		s.prover.onlyCounts = s.onlyCounts
		s.studyReach()
		s.studyOverwrites()
	}
	s.studyWrites()
	s.studyReaders()
	return nil
}

// Varies reports whether the verdict depends on the kernel's values.
func (s *Study) Varies() bool { return s.depends != 0 }

// Judge returns the verdict on the kernel at args, which is a task like t. It allocates
// only for a verdict that it has not given before.
func (s *Study) Judge(t *task.Task, args unsafe.Pointer) (*Verdict, error) {
	key, counts := uint64(0), true
	for rest := s.depends; rest != 0; rest &= rest - 1 {
		input := s.code.Inputs[bits.TrailingZeros64(rest)].Read(t.Struct, args)
		key, counts = digest.Ints(key, input), counts && input >= 0 && int64(input) <= maxCount
	}
	if counts && s.forCounts != nil {
		return s.forCounts.Judge(t, args)
	}
	if s.given != nil && key == s.latest {
		return s.given, nil
	}
	v := s.recent[key]
	if v == nil {
		if err := s.draftVerdict(t, args); err != nil {
			return nil, err
		}
		v = s.intern(s.draft)
		s.remember(t, key, v)
	}
	s.latest, s.given = key, v
	return v, nil
}

func (s *Study) remember(t *task.Task, key uint64, v *Verdict) {
	switch {
	case !s.Varies() || s.given == nil: // most studies of a moving mapper are asked only once
		return
	case s.recent == nil:
		s.recent = map[uint64]*Verdict{}
	case len(s.recent) == maxRecent:
		clear(s.recent)
	case len(s.recent) == fewValues && s.forCounts == nil && !s.onlyCounts:
		general := s.prepare(new(Study), t, s.cuts)
		general.onlyCounts, general.verdicts = true, slices.Clip(s.verdicts)
		if general.begin(t) == nil {
			s.forCounts = general
		}
	}
	s.recent[key] = v
}

func (s *Study) draftVerdict(t *task.Task, args unsafe.Pointer) error {
	s.readInputs(t, args)
	v := &s.draft
	v.Checks, v.Snapshots, v.Overwrites = v.Checks[:0], v.Snapshots[:0], v.Overwrites[:0]
	s.judgeOverwrites(v)
	for i := range s.uses {
		v.Checks = append(v.Checks, access.Check{Rule: s.uses[i].rule})
	}
	if err := s.judgeReach(t, v); err != nil {
		return err
	}
	if err := s.judgeWrites(t, v); err != nil {
		return err
	}
	return s.judgeReaders(t, v)
}

func (s *Study) readInputs(t *task.Task, args unsafe.Pointer) {
	if s.code == nil {
		return
	}
	s.inputs = slices.Grow(s.inputs[:0], 1) // not nil, which would mean any values
	for _, input := range s.code.Inputs {
		s.inputs = append(s.inputs, int64(input.Read(t.Struct, args)))
	}
	s.prover.use(s.code, s.uses, s.inputs)
}

func (s *Study) intern(v Verdict) *Verdict {
	if !slices.ContainsFunc(v.Checks, func(c access.Check) bool { return c.Unproved != 0 || c.Owner != 0 }) {
		v.Checks = nil
	}
	if v.Checks == nil && !v.ChangesAccesses() {
		return &unconditional
	}
	for _, old := range s.verdicts {
		if slices.Equal(old.Checks, v.Checks) && slices.Equal(old.Snapshots, v.Snapshots) && slices.Equal(old.Overwrites, v.Overwrites) {
			return old
		}
	}
	if v.Checks != nil { // which point to the study's rules
		s.Keep()
	}
	s.verdicts = append(s.verdicts, &Verdict{slices.Clone(v.Checks), slices.Clone(v.Snapshots), slices.Clone(v.Overwrites)})
	return s.verdicts[len(s.verdicts)-1]
}

// eachWitness visits the items that stand for all of the range: those at the ends of
// each axis, and on both sides of a cut in the middle. It stops when visit returns false.
func (s *Study) eachWitness(visit func(item [3]int) bool) {
	var room [3][4]int
	is, js, ks := s.witnesses(room[0][:0], 0), s.witnesses(room[1][:0], 1), s.witnesses(room[2][:0], 2)
	for _, i := range is {
		for _, j := range js {
			for _, k := range ks {
				if s.split.Runs(i) && !visit([3]int{i, j, k}) {
					return
				}
			}
		}
	}
}

func (s *Study) witnesses(items []int, axis int) []int {
	step, count := s.split.Step[axis], s.count(axis)
	perChunk := s.split.Unit[axis] / step
	seam := max(count/2/perChunk, 1) * perChunk
	for _, n := range [...]int{0, seam - 1, seam, count - 1} {
		if i := s.split.Range.Lo(axis) + n*step; n >= 0 && n < count && (len(items) == 0 || i > items[len(items)-1]) {
			items = append(items, i)
		}
	}
	return items
}

// count returns the number of items along an axis.
func (s *Study) count(axis int) int {
	return mapping.CeilDiv(s.split.Range.Len(axis), s.split.Step[axis])
}

// turnsOf returns the turns of its loops in which to try an access.
func turnsOf(a *abi.Access) []int64 {
	if a.Loops == nil {
		return someTurns[:1]
	}
	return someTurns
}

var someTurns = []int64{0, lastTurn, 1}
