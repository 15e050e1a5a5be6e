package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// timelineRanks bounds the size of the page. Perfetto shows every rank.
const timelineRanks = 8

// A timeline is the data of timeline.js. Its times are in nanoseconds.
type timeline struct {
	Colours [causes]string `json:"colours"`
	Caption string         `json:"caption"`
	Labels  []label        `json:"labels"`
	Rows    []row          `json:"rows"`
	// Arrows are from a row and a time to a row and a time, by the second time.
	Arrows [][4]int64 `json:"arrows"`
	// Path is the legs of the critical path, as a row and two times, in order.
	Path    [][3]int64       `json:"path"`
	Whole   [2]time.Duration `json:"whole"`
	First   [2]time.Duration `json:"first"` // the view at the start
	Dropped [2]time.Duration `json:"dropped"`
	Omitted int              `json:"-"` // ranks
}

type label struct {
	Title string `json:"title"`
	Short string `json:"short"` // for where the row says the rest
	Site  string `json:"site"`
	Note  string `json:"note"`
	Unit  string `json:"unit"`
	Way   string `json:"way"` // of a message: "to" or "from"
	Cause Cause  `json:"cause"`
}

type row struct {
	Rank int    `json:"rank"`
	Name string `json:"name"`
	// Events has five numbers for each: its beginning less that of the one before,
	// its duration, label, size and peer.
	Events []int64 `json:"events"`
}

// shownRanks returns a run of ranks, since neighbours talk to each other, around
// the one where the critical path spends most time.
func (r *Report) shownRanks() (from, to int) {
	onPath := make([]time.Duration, len(r.Ranks))
	for _, l := range r.legs {
		onPath[l.Rank] += l.length()
	}
	middle := slices.Index(onPath, slices.Max(onPath))
	from = max(min(middle-timelineRanks/2, len(r.Ranks)-timelineRanks), 0)
	return from, min(from+timelineRanks, len(r.Ranks))
}

func (r *Report) timeline() timeline {
	from, to := r.shownRanks()
	t := timeline{Colours: colours, Caption: printable(r.title()), Omitted: len(r.Ranks) - (to - from), First: r.firstView(), Arrows: [][4]int64{}, Path: [][3]int64{}}
	_, t.Dropped[0], t.Dropped[1] = r.Gap()
	t.Whole = [2]time.Duration{r.windows[0].from - r.setup, r.windows[len(r.windows)-1].to + r.after}

	places, rowOf, schedulerRow := map[*trace.Label]int{}, map[*trace.Event]int64{}, map[int]int64{}
	for rank := from; rank < to; rank++ {
		for _, track := range r.Ranks[rank].Tracks() {
			if track.Events[0].Kind == trace.Schedule {
				schedulerRow[rank] = int64(len(t.Rows))
			}
			for _, events := range r.stack(track) {
				row, previous := row{Rank: rank, Name: track.Name}, time.Duration(0)
				for _, e := range events {
					if _, known := places[e.Label]; !known {
						places[e.Label], t.Labels = len(t.Labels), append(t.Labels, labelOf(e.Label))
					}
					began := r.shownFrom(e)
					row.Events = append(row.Events, int64(began-previous), int64(e.Ended-began), int64(places[e.Label]), int64(e.Size), int64(e.Peer))
					previous, rowOf[e] = began, int64(len(t.Rows))
				}
				t.Rows = append(t.Rows, row)
			}
		}
	}
	for _, m := range r.messages {
		sent, bothShown := rowOf[m.Send.Event]
		if received, ok := rowOf[m.Receive.Event]; ok && bothShown {
			t.Arrows = append(t.Arrows, [4]int64{sent, int64(m.Send.Began), received, int64(m.Receive.Ended)})
		}
	}
	slices.SortFunc(t.Arrows, func(a, b [4]int64) int { return cmp.Compare(a[3], b[3]) })
	for _, l := range r.legs {
		row, shown := rowOf[l.Event]
		if l.cause == Scheduler || l.cause == Program {
			row, shown = schedulerRow[l.Rank]
		}
		if shown {
			t.Path = append(t.Path, [3]int64{row, int64(l.from), int64(l.to)})
		}
	}
	slices.SortFunc(t.Path, func(a, b [3]int64) int { return cmp.Compare(a[1], b[1]) })
	return t
}

func labelOf(l *trace.Label) label {
	shown := label{Title: printable(l.Title()), Site: l.Site, Note: l.Note, Unit: l.Kind.Unit(), Cause: causeOf(l.Kind)}
	shown.Short = shown.Title
	if l.Kind.IsMessage() {
		shown.Short, shown.Way = printable(l.Name), map[trace.Kind]string{trace.Send: "to", trace.Receive: "from"}[l.Kind]
	}
	return shown
}

// stack deals a track's events out to a few rows, each in order. In the last they
// may overlap. A stream has one row, where an urgent kernel covers the one that it interrupts.
func (r *Report) stack(track *trace.Track) (rows [][]*trace.Event) {
	most := 3
	if track.Events[0].Kind.OnStream() {
		most = 1
	}
	events := slices.Clone(track.Events)
	slices.SortStableFunc(events, func(a, b *trace.Event) int { return cmp.Compare(r.shownFrom(a), r.shownFrom(b)) })
	for _, e := range events {
		i := slices.IndexFunc(rows, func(row []*trace.Event) bool { return row[len(row)-1].Ended <= r.shownFrom(e) })
		if i < 0 && len(rows) < most {
			rows = append(rows, nil)
		}
		if i < 0 {
			i = len(rows) - 1
		}
		rows[i] = append(rows[i], e)
	}
	return rows
}

// shownFrom leaves out the time in which a receive waited for its send.
func (r *Report) shownFrom(e *trace.Event) time.Duration {
	if send, ok := r.otherEnd[e]; ok && e.Kind == trace.Receive {
		return min(max(send.Began, e.Began), e.Ended)
	}
	return e.Began
}

// firstView returns a few steps from the middle of the run.
func (r *Report) firstView() [2]time.Duration {
	const launches = 12
	window := slices.MaxFunc(r.windows, func(a, b span) int { return cmp.Compare(a.length(), b.length()) })
	busiest := slices.MaxFunc(r.workers, func(a, b *worker) int { return len(a.kernels) - len(b.kernels) })
	kernels := slices.DeleteFunc(slices.Clone(busiest.kernels), func(e *trace.Event) bool { return e.Began < window.from || e.Ended > window.to })
	if middle := len(kernels) / 2; middle > launches {
		window = span{kernels[middle].Began, kernels[middle+launches].Ended}
	}
	return [2]time.Duration{window.from - window.length()/50, window.to + window.length()/50}
}
