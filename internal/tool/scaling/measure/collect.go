package measure

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
	"github.com/celerity-go/celerity/internal/tool/scaling"
)

// Collect reads the runs that have finished, and makes one series of each plan.
// The notes say what was timed, and what a reader should know to trust it.
func Collect(plans ...*Plan) (study *scaling.Study, notes []string, err error) {
	study = &scaling.Study{Title: plans[0].title(), Weak: plans[0].Weak, OneBaseline: true}
	for i, p := range plans {
		if p.Weak != study.Weak {
			return nil, nil, fmt.Errorf("%s and %s cannot be compared: one is strong scaling and the other weak", plans[0].dir, p.dir)
		}
		if p.title() != plans[0].title() {
			study.Title = ""
		}
		series, own, err := p.collect()
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(slices.Concat(plans[:i], plans[i+1:]), func(other *Plan) bool { return other.Name == p.Name }) {
			series.Name = filepath.Join(filepath.Base(filepath.Dir(p.dir)), filepath.Base(p.dir))
		}
		for _, note := range own {
			if len(plans) > 1 {
				note = series.Name + ": " + note
			}
			notes = append(notes, note)
		}
		study.Series = append(study.Series, series)
	}
	return study, notes, nil
}

func (p *Plan) title() string {
	return cmp.Or(p.Title, strings.Join(append([]string{filepath.Base(p.Command[0])}, p.Command[1:]...), " "))
}

func (p *Plan) collect() (series scaling.Series, notes []string, err error) {
	series.Name = p.Name
	var base *result
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, ranks := range p.Ranks {
		program, _ := p.program(ranks) // check has tried it
		point := scaling.Point{Count: ranks, Command: process.Join(slices.Concat(p.Settings, program)...)}
		on := plural(ranks, "rank")
		_, timed := p.runs(ranks)
		for _, r := range timed {
			if !r.finished() {
				continue
			}
			res, err := r.read(statsEnding, p.Timed)
			if err != nil {
				return series, nil, err
			}
			if base == nil {
				base = &res
				note("Timed: %s, on the slowest rank. A rank has %s.", res.part, res.first.share())
			}
			for _, doubt := range p.doubts(*base, res) {
				note("Warning: on %s, %s.", on, doubt)
			}
			point.Seconds = append(point.Seconds, res.seconds)
		}
		if len(point.Seconds) < p.Repeats {
			note("Incomplete: on %s, %d of %d runs have finished.", on, len(point.Seconds), p.Repeats)
		}
		if len(point.Seconds) == 0 {
			continue
		}
		if p.LocalCores > 0 && ranks*p.threads() > p.LocalCores {
			note("Warning: on %s, %d threads shared %s.", on, ranks*p.threads(), plural(p.LocalCores, "core"))
		}
		series.Points = append(series.Points, point)
	}
	if base == nil {
		return series, nil, fmt.Errorf("no run has finished in %s; the jobs' output goes there too", p.dir)
	}
	return series, notes, nil
}

func (s rankStats) share() string {
	return plural(s.Threads, "thread") + " and " + plural(s.Devices, "device")
}

// doubts returns the reasons why a run may not be comparable with the first.
func (p *Plan) doubts(base, res result) (doubts []string) {
	switch {
	case res.part != base.part:
		doubts = append(doubts, "what was timed is "+res.part+"; -time run compares whole runs")
	case !p.Weak && res.tasks != base.tasks:
		doubts = append(doubts, fmt.Sprintf("a run had %d tasks, not %d; its work differs, unless those are the exchanges of a mesh, a sort or a transform", res.tasks, base.tasks))
	}
	if res.first.share() != base.first.share() {
		doubts = append(doubts, "a rank had "+res.first.share()+"; set CELERITY_THREADS and CELERITY_DEVICES to keep them the same")
	}
	if res.first.Threads > res.first.Cores && p.LocalCores == 0 {
		doubts = append(doubts, fmt.Sprintf("a rank's %d threads were bound to %s", res.first.Threads, plural(res.first.Cores, "core")))
	}
	return doubts
}

// Advice returns what is odd about a plan, for showing before it runs.
func (p *Plan) Advice() (advice []string) {
	switch has := scaling.HasFormula(p.Command[1:]); {
	case p.Weak && !has:
		advice = append(advice, "No argument has a formula such as {1000*n}, so the program must grow its problem with q.Ranks().")
	case !p.Weak && has:
		advice = append(advice, "Formulas in braces are replaced only with -weak.")
	}
	for _, name := range []string{"CELERITY_CHECK", "CELERITY_GRAPHS", "CELERITY_TRACE"} {
		if value := p.setting(name); value != "" && value != "0" {
			advice = append(advice, name+" is set, which slows every run.")
		}
	}
	return advice
}
