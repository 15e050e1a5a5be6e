package trace_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/run/trace/tracetest"
)

// randomTrace has events that overlap and coincide, and messages that lack an end.
func randomTrace(seed uint64) (t *trace.Trace, arrows int) {
	random := rand.New(rand.NewPCG(seed, 0))
	t = &trace.Trace{Program: `"p"`, Backend: "cuda", Simulated: "m", Failure: "a\nb", Ranks: []trace.Rank{
		{Devices: 2, Dropped: 3, DroppedFrom: 5, DroppedTo: 900}, {Node: 1, Devices: 2, ClockError: 7}, {Node: 1, Devices: 2},
	}}
	names := []string{"", "step", "copy", "copy x", ` <a>"\&`, "=1\u2028\x00"}
	some := func() time.Duration { return time.Duration(random.IntN(30)) * 337 }
	add := func(rank int, kind trace.Kind) *trace.Event {
		r, l := &t.Ranks[rank], &trace.Label{Kind: kind, Name: names[random.IntN(len(names))], Site: "a.go:1", Note: names[random.IntN(2)]}
		if kind.OnStream() {
			l.Device, l.Lane = random.IntN(2), names[random.IntN(2)]
		}
		if kind.IsKernel() || kind == trace.Host {
			l.Name += "k"
		}
		e := trace.Event{Label: l, Began: some() - 1000 + time.Duration(seed%2)*time.Hour, Size: random.IntN(1 << 30)}
		e.Ended = e.Began + some()
		if kind != trace.Schedule {
			e.ID, e.After, e.Arrived = len(r.Events)+1, random.IntN(9), some()
		}
		r.Events = append(r.Events, e)
		return &r.Events[len(r.Events)-1]
	}
	for i := range 40 {
		add(i%3, []trace.Kind{trace.Launch, trace.Copy, trace.Host, trace.Schedule, trace.Alloc, "new"}[random.IntN(6)])
		from, to := i%3, (i+1+random.IntN(2))%3
		send := add(from, trace.Send)
		send.Peer, send.Sequence = to, i/3
		if i%7 != 0 {
			receive := add(to, trace.Receive)
			receive.Peer, receive.Sequence = from, i/3
			if send.Duration() > 0 && receive.Duration() > 0 && receive.Ended > send.Began {
				arrows++
			}
		}
	}
	return t, arrows
}

func written(t *testing.T, tr *trace.Trace) []byte {
	var file bytes.Buffer
	if err := tr.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

var inAnyOrder = cmpopts.SortSlices(func(a, b trace.Event) int {
	return cmp.Or(a.ID-b.ID, a.Size-b.Size)
})

func TestAFileKeepsAllAndFollowsTheViewersRules(t *testing.T) {
	for seed := range uint64(20) {
		want, arrows := randomTrace(seed)
		file := written(t, want)
		if got := tracetest.View(t, file); got.Arrows != arrows {
			t.Errorf("seed %d: %d arrows, want %d", seed, got.Arrows, arrows)
		}
		got, err := trace.Read(bytes.NewReader(file))
		if diff := gocmp.Diff(want, got, inAnyOrder); err != nil || diff != "" {
			t.Fatalf("seed %d: %v\n%s", seed, err, diff)
		}
	}
}

func TestOtherFormsOfAFileAreRead(t *testing.T) {
	want, _ := randomTrace(1)
	file := written(t, want)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	z.Write(file)
	z.Close()
	var parts map[string]json.RawMessage
	json.Unmarshal(file, &parts)
	for name, form := range map[string][]byte{
		"compressed":     zipped.Bytes(),
		"from an editor": slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))),
		"rearranged":     fmt.Appendf(nil, `{"traceEvents": %s, "more": [{}], "celerity": %s}`, parts["traceEvents"], parts["celerity"]),
	} {
		got, err := trace.Read(bytes.NewReader(form))
		if diff := gocmp.Diff(want, got, inAnyOrder); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

// The file in testdata was written by the first release, and must always be read.
func TestVersion1IsRead(t *testing.T) {
	tr, err := trace.ReadFile(filepath.Join("testdata", "version1.json"))
	if err != nil {
		t.Fatal(err)
	}
	m := tr.Messages()
	if len(m) != 1 || m[0].Send.Rank != 0 || m[0].Receive.Name != "field" || m[0].Receive.Size != 4096 || m[0].Receive.Ended != 30500 {
		t.Errorf("the messages are %+v", m)
	}
	want := trace.Event{
		Label: &trace.Label{Kind: trace.Launch, Name: "step", Site: "wave.go:32", Lane: "kernels"},
		ID:    2, After: 1, Arrived: 1000, Began: 31000, Ended: 51001, Size: 1024,
	}
	if diff := gocmp.Diff(want, tr.Ranks[1].Events[0]); diff != "" {
		t.Error(diff)
	}
}

func TestABadFileIsAnErrorThatNamesTheCause(t *testing.T) {
	bytes, err := os.ReadFile(filepath.Join("testdata", "version1.json"))
	if err != nil {
		t.Fatal(err)
	}
	good := string(bytes)
	with := func(old, new string) string { return strings.ReplaceAll(good, old, new) }
	for _, c := range [][2]string{
		{"", "not a trace"}, {"rank,tasks\n", "not a trace"}, {`[{"rank": 0}]`, "not a trace"},
		{`{"traceEvents": [{"ph": "X", "pid": "main"}]}`, "not a trace"},
		{"\x1f\x8bx", "uncompress"},
		{good + good, "one run"},
		{with(`"version":1`, `"version":2,"backend":[]`), "version 2"},
		{with(`"version":1,`, ""), "lacks its version"},
		{with(`"devices":1`, `"devices":0`), "damaged at rank 0"},
		{with(`"devices":1`, `"devices":"1"`), "header is damaged"},
		{with(`"dur":20.001`, `"dur":-1`), "out of range"},
		{with(`"dur":20.001`, `"dur":1e300`), "out of range"},
		{with(`"dur":20.001`, `"dur":"20"`), "is damaged"},
		{with(`"dur":20.001,`, ""), `lacks "ts", "dur"`},
		{with(`"dur":20.001`, `"dur":20,001`), "damaged after byte"},
		{with(`"pid":2`, `"pid":3`), "events of rank 2"},
		{with(`"peer":1`, `"peer":5`), "message with rank 5"},
		{with(`"device":0`, `"device":1`), "on device 1"},
	} {
		if _, err := trace.Read(strings.NewReader(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want an error that says %q", err, c[1])
		}
	}
	for n := 1; n < len(strings.TrimSpace(good)); n++ {
		if _, err := trace.Read(strings.NewReader(good[:n])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("the first %d bytes: %v", n, err)
		}
	}
}
