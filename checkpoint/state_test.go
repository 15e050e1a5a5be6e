package checkpoint

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type wall struct{ Height float64 }

type chain struct {
	Value int
	Next  *chain
}

// migrated reads the state of an older program, which had no Time.
type migrated struct {
	Step int
	Time float64
}

func (m *migrated) UnmarshalJSON(text []byte) error {
	var old struct{ Step int }
	err := json.Unmarshal(text, &old)
	*m = migrated{old.Step, 0.5 * float64(old.Step)}
	return err
}

// roundTrip resumes as from a new checkpoint, or as from one that has no layout.
func roundTrip(t *testing.T, saved, into any, withLayout bool) error {
	text, l, err := encodeState(saved)
	if err != nil {
		t.Fatal(err)
	}
	if !withLayout {
		l = nil
	}
	return manifest{State: text, Layout: l}.decodeState(into)
}

func TestAStateWithOtherFieldsIsRefused(t *testing.T) {
	type step = struct{ Step int }
	for _, c := range []struct {
		saved, into any
		want        string
		needsLayout bool
	}{
		{saved: step{1}, into: new(struct{ Step, Time int }), want: "Time"},
		{saved: struct{ Step, Time int }{}, into: new(step), want: "Time"},
		{saved: nil, into: new(step), want: "saved as null"},
		{saved: step{1}, into: new(struct{ Step string }), want: "Step"},
		{saved: step{300}, into: new(struct{ Step int8 }), want: "Step"},
		{saved: step{1<<60 + 1}, into: new(struct{ Step float64 }), want: "Step"},
		{saved: wall{1.0 / 3}, into: new(struct{ Height float32 }), want: "Height"},
		{saved: struct{ W *wall }{}, into: new(struct{ W wall }), want: "state.W was saved as null"},
		{saved: struct{ W wall }{}, into: new(struct {
			W struct{ Height, Width float64 }
		}), want: "Width"},
		{saved: []wall{{}}, into: new([]struct{ Height, Width float64 }), want: "Width"},
		{saved: map[string]*wall{"a": {}}, into: new(map[string]*struct{ Height, Width float64 }), want: "Width"},
		{saved: [2]int{1, 2}, into: new([3]int), want: "2 elements, and the program's has 3"},
		{saved: [3]int{1, 2, 3}, into: new([2]int), want: "3 elements, and the program's has 2"},
		{saved: step{1}, into: new(struct {
			Step int
			wall
		}), want: "Height"},
		{saved: struct{ Height float32 }{0.1}, into: new(wall), want: "saved as float32, and the program has float64", needsLayout: true},
		{saved: step{1}, into: new(struct {
			Step int
			Time float64 `json:"time,omitempty"`
		}), want: `["Step"], and the program has ["Step" "time"]`, needsLayout: true},
	} {
		for _, withLayout := range []bool{true, c.needsLayout} {
			if err := roundTrip(t, c.saved, c.into, withLayout); !strings.Contains(fmt.Sprint(err), c.want) || err == nil {
				t.Errorf("%#v into %T gives %v, want %q", c.saved, c.into, err, c.want)
			}
		}
	}
}

func TestAStateComesBackAsItWasSaved(t *testing.T) {
	type rich struct {
		Tolerance float64 `json:",omitempty"`
		Scratch   int     `json:"-"`
		Counts    map[string]int
		Began     time.Time
		Links     chain
		Note      string
		Bytes     []byte
		wall
	}
	saved := rich{0, 7, map[string]int{"a": 1}, time.Unix(5, 0).UTC(), chain{1, &chain{Value: 2}}, "<a>", []byte{1}, wall{0.1}}
	for _, withLayout := range []bool{true, false} {
		for _, c := range []struct{ saved, into, want any }{
			{saved, &rich{Tolerance: 1, Scratch: 7, Counts: map[string]int{"b": 2}}, &saved},
			{map[string]any{"Height": 2}, new(wall), &wall{2}},
			{wall{2}, new(map[string]float64), &map[string]float64{"Height": 2}},
			{int32(3), new(int64), new(int64(3))},
			{struct{ Step int }{4}, new(migrated), &migrated{4, 2}},
		} {
			if err := roundTrip(t, c.saved, c.into, withLayout); err != nil || !reflect.DeepEqual(c.into, c.want) {
				t.Errorf("got %+v, %v, want %+v", c.into, err, c.want)
			}
		}
	}
}

func TestAFieldThatAnotherHidesIsRefused(t *testing.T) {
	_, _, err := encodeState(struct {
		wall
		Height int
	}{})
	if !strings.Contains(fmt.Sprint(err), "two fields are named state.Height") {
		t.Errorf("got %v", err)
	}
}
