package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Finding is one reason for lost time, and what to try.
type Finding struct {
	Headline string
	Time     time.Duration // that the average worker lost to it
	Evidence string
	Try      []string
}

// The headlines of findings.
const (
	ShortSteps    = "The steps are too short"
	SlowLink      = "The network is too slow for this traffic"
	SlowReplies   = "Kernels wait for small messages"
	Fragments     = "Data travels in too many small messages"
	Redistributed = "Data is redistributed again and again"
	Unbalanced    = "The work is unbalanced"
	SlowCopies    = "Copies keep the kernels waiting"
	SlowAllocs    = "Allocation keeps the kernels waiting"
	SlowHostTasks = "Host tasks keep the kernels waiting"
	SlowScheduler = "The scheduler cannot keep up"
	SlowProgram   = "The program does not submit work in time"
	SlowExecutor  = "Work that is ready starts late"
	KernelBound   = "The time goes on kernels"
)

const (
	// notable is the least share of the time that makes a finding.
	notable = 0.05
	// A launch that is shorter than this does not dwarf what it costs to plan and start.
	shortLaunch = 100 * time.Microsecond
)

func (r *Report) advise() {
	lost, launches := r.Time, 0
	for _, k := range r.Kernels {
		launches += k.Launches
	}
	perLaunch := func(d time.Duration) time.Duration {
		return scale(d, time.Duration(len(r.workers)), time.Duration(launches))
	}
	traffic := r.exchangeFindings(&lost)
	var found []Finding
	if launches > 0 && perLaunch(r.Time[Kernels]) < shortLaunch {
		var overhead time.Duration
		for c := range causes {
			if brief := scale(lost[c], r.brief[c], r.waits[c]); perLaunch(brief) < shortLaunch {
				overhead, lost[c] = overhead+brief, lost[c]-brief
			}
		}
		found = append(found, Finding{ShortSteps, overhead,
			fmt.Sprintf("A launch computes for %s on average, and %s more go on submitting, planning and starting it, and on brief messages.",
				duration(perLaunch(r.Time[Kernels])), duration(perLaunch(overhead))),
			[]string{
				"Give each device more work: a larger problem, or fewer ranks.",
				"Merge kernels that follow each other over the same range.",
				"Fence less often: each fence empties the pipeline.",
			}})
	}
	found = append(found, r.linkFinding(lost[Communication]), r.imbalanceFinding(),
		Finding{SlowCopies, lost[Copies], r.mostOf(Copies), []string{
			"Give kernels that follow each other the same split, so that data stays on its device.",
			"Fence a box or a reduction instead of a whole buffer.",
		}},
		Finding{SlowAllocs, lost[Allocation], r.mostOf(Allocation), []string{
			"Make buffers once, outside the time loop.",
			"If a buffer's used part grows, avoid fences while it does, or set CELERITY_LOOKAHEAD=infinite.",
		}},
		Finding{SlowHostTasks, lost[HostTasks], r.mostOf(HostTasks), []string{
			"Let the task read a copy of the buffer, so that the next kernel need not wait to overwrite it.",
			"Run it less often, or put independent tasks on their own celerity.Lane.",
			"Unset CELERITY_CHECK, if it is set.",
		}},
		Finding{SlowScheduler, lost[Scheduler], "The devices were idle while the scheduler planned their next work.", []string{
			`Look at "replayed" in the CELERITY_STATS file. Making or freeing a buffer, or a barrier, in the time loop ends a replay.`,
			"Prefer built-in range mappers: your own cost time in the number of ranks.",
		}},
		Finding{SlowProgram, lost[Program], "The devices and the scheduler had nothing to do. " + r.mostOf(Program), []string{
			"Submit the next tasks before waiting on a fence.",
			"Move serial work, such as output, into a host task.",
			"Call Flush before a long pause: lookahead may be holding tasks.",
		}},
		Finding{SlowExecutor, lost[Executor], "Instructions had all that they needed, and did not start. " + r.mostOfExecutor(), []string{
			"Give each rank a core of its own, and see whether other programs are using them.",
			"On a GPU, run again: a kernel's first launch compiles it, and the result is cached.",
		}},
	)
	r.Findings = slices.DeleteFunc(found, func(f Finding) bool { return r.Share(f.Time) < notable })
	if len(r.Findings) == 0 && !slices.ContainsFunc(traffic, func(f Finding) bool { return r.Share(f.Time) >= notable }) && len(r.Kernels) > 0 {
		k := r.Kernels[0]
		r.Findings = []Finding{{KernelBound, r.Time[Kernels],
			fmt.Sprintf("Nothing else costs %s. %s alone takes %s.", percent(notable), at("Kernel "+k.Name, k.Site), percent(r.Share(k.Mean))),
			[]string{"Use more devices.", "Make that kernel move or compute less. Marking it fastmath trades repeatable bits for speed."}}}
	}
	// These are named however little they cost here, since they grow with the job.
	r.Findings = append(r.Findings, traffic...)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(b.Time, a.Time) })
}

// mostOf names where the critical path spends most on a cause.
func (r *Report) mostOf(c Cause) string {
	i := slices.IndexFunc(r.Path, func(s Stage) bool { return s.Cause == c })
	switch {
	case i < 0:
		return ""
	case c == Program:
		return fmt.Sprintf("The longest waits ended with the submit at %s.", cmp.Or(r.Path[i].Site, "an unknown place"))
	}
	return fmt.Sprintf("The critical path spends %s on %s.", duration(r.Path[i].Time), at(r.Path[i].What, r.Path[i].Site))
}

func (r *Report) mostOfExecutor() string {
	var longest leg
	for _, l := range r.legs {
		if l.cause == Executor && l.length() > longest.length() {
			longest = l
		}
	}
	if longest.Event == nil {
		return ""
	}
	return fmt.Sprintf("The longest delay was %s, on rank %d before %s.", duration(longest.length()), longest.Rank, at(longest.Title(), longest.Site))
}

func (r *Report) imbalanceFinding() Finding {
	f := Finding{Unbalanced, r.Time[Imbalance], "The devices compute about equally long in all, but the slowest changes from step to step, or they take turns.", []string{
		"See whether other programs share the cores or GPUs, and bind each rank to its own.",
		"If the cost of items moves with the data, spread the dear ones over the range.",
	}}
	if len(r.Kernels) == 0 {
		return f
	}
	k := slices.MaxFunc(r.Kernels, func(a, b Kernel) int { return cmp.Compare(a.Longest-a.Mean, b.Longest-b.Mean) })
	if k.Longest-k.Mean < f.Time/3 {
		return f
	}
	f.Evidence = fmt.Sprintf("%s takes %.2f times as long on %s as on average", at("Kernel "+k.Name, k.Site), k.skew(), k.Slowest)
	if moves := r.Ranks[0].Moves; len(moves) > 0 {
		f.Evidence += fmt.Sprintf(". That includes the %s until the cuts had moved.", duration(moves[len(moves)-1].At-r.setup))
		f.Try = []string{"Run more steps: the runtime needs a few to find the cuts.", "If the cost of items moves with the data, spread the dear ones over the range."}
	} else if more := k.slowestItems / max(k.items, 1); more-1 > (k.skew()-1)/2 {
		f.Evidence += fmt.Sprintf(", which has %.2f times the items.", more)
		f.Try = []string{"Choose a range that divides evenly among the devices, or a smaller celerity.Multiple if it has one."}
	} else {
		f.Evidence += ", though that has no more than its share of the items."
		f.Try = []string{
			"Order the items so that the dear ones are spread over the range.",
			"If all items cost the same, see whether that device is slower, or shared.",
		}
	}
	if t := r.tasks.bySite[k.Site]; t != nil && len(t.Spare) > 0 && slices.Max(t.Grid) > 1 {
		f.Try = append(f.Try, fmt.Sprintf("The range is cut %s. Try another axis, with %s on the tasks that use its buffers.", product(t.Grid), hintFor(t.Spare[:1])))
	}
	return f
}
