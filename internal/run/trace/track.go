package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Track is the events of one part of a rank, in the order of their beginning.
// They may overlap.
type Track struct {
	Name   string
	Events []*Event
	place  place
}

type place struct {
	section, device int
	name            string
}

func (l *Label) place() place {
	switch {
	case l.Kind == Schedule:
		return place{0, 0, "scheduler"}
	case l.Kind.OnStream() && l.Device >= 0:
		return place{1, l.Device, strings.TrimSpace(fmt.Sprintf("device %d %s", l.Device, l.Lane))}
	case l.Kind == Send:
		return place{2, 0, "network out"}
	case l.Kind == Receive:
		return place{2, 1, "network in"}
	case l.Kind == Vendor:
		return place{2, 2, "network collectives"}
	case l.Kind.OnStream():
		return place{3, 0, "host copies"}
	case l.Kind == Host || l.Kind == Check || l.Kind == Combine:
		return place{3, 1, "host tasks"}
	}
	return place{4, 0, "executor"}
}

// Tracks sorts the rank's events into the scheduler's, those of each stream of each
// device, the network's, the host's and the executor's own.
func (r *Rank) Tracks() []*Track {
	var tracks []*Track
	byPlace, byLabel := map[place]*Track{}, map[*Label]*Track{}
	for i := range r.Events {
		e := &r.Events[i]
		track := byLabel[e.Label]
		if track == nil {
			p := e.place()
			track = byPlace[p]
			if track == nil {
				track = &Track{Name: p.name, place: p}
				byPlace[p], tracks = track, append(tracks, track)
			}
			byLabel[e.Label] = track
		}
		track.Events = append(track.Events, e)
	}
	for _, track := range tracks {
		slices.SortFunc(track.Events, func(a, b *Event) int {
			if a.Began != b.Began {
				return cmp.Compare(a.Began, b.Began)
			}
			return a.ID - b.ID
		})
	}
	slices.SortFunc(tracks, func(a, b *Track) int {
		return cmp.Or(a.place.section-b.place.section, a.place.device-b.place.device, cmp.Compare(a.Name, b.Name))
	})
	return tracks
}

// Rows deals the events out to as few rows as keep any two of a row from
// overlapping. A viewer drops events that overlap without nesting.
func (t *Track) Rows() [][]*Event {
	rows := [][]*Event{make([]*Event, 0, len(t.Events))}
	for _, e := range t.Events {
		i := slices.IndexFunc(rows, func(row []*Event) bool {
			return len(row) == 0 || row[len(row)-1].Ended <= e.Began && row[len(row)-1].Began < e.Began
		})
		if i < 0 {
			i, rows = len(rows), append(rows, nil)
		}
		rows[i] = append(rows[i], e)
	}
	return rows
}

// Title is what a timeline writes on the event.
func (l *Label) Title() string {
	switch {
	case l.Name == "":
		return string(l.Kind)
	case l.Kind.IsKernel() || l.Kind == Host:
		return l.Name
	}
	return string(l.Kind) + " " + l.Name
}
