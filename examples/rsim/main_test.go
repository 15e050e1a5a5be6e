package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"image/png"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
	"github.com/celerity-go/celerity/examples/rsim/internal/shapes"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

var roofless = strings.Join(shapes.Sides(0, 0, 0, 6, 4, 3)[:5], "")

func TestTheOutputHasTheSameBytesOnEverySplit(t *testing.T) {
	// Open, with a table in it, and with fewer patches than some jobs have devices.
	room := meshFile(t, roofless+shapes.Box(3, 1, 0, 5, 3, 1))
	_, summary := apptest.SameEverywhere(t, apptest.Splits(), "-mesh", room, "-patches", "17", "-steps", "250")
	if summary["rt60"] == 0 || summary["leak"] == 0 {
		t.Errorf("the summary is %v", summary)
	}
}

func TestEveryAccessStaysWithinItsMapper(t *testing.T) {
	job := apptest.Job{Ranks: 2, Devices: 2, Backend: "go", Env: []string{"CELERITY_CHECK=1"}}
	if s := job.Run(t, "-patches", "30", "-absorption", "0.7"); s["rt60"] == 0 {
		t.Errorf("the summary is %v", s)
	}
}

type stats struct {
	Resizes   int `json:"resizes"`
	PeakBytes int `json:"peak_bytes"`
}

func runWithStats(t *testing.T, job apptest.Job, args ...string) (output []byte, ranks []stats) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stats.json")
	job.Env = append(job.Env, "CELERITY_STATS="+path)
	output, _ = job.Output(t, args...)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &ranks)
	}
	if err != nil || len(ranks) != job.Ranks {
		t.Fatalf("%v in %s", err, data)
	}
	return output, ranks
}

func TestLookaheadRemovesEveryResize(t *testing.T) {
	job := apptest.Cluster(2)
	job.Devices = 2
	patches := "200"
	if job.Backend != "" && !testenv.Full { // the stand-in is slow at work groups
		patches = "24"
	}
	want, with := runWithStats(t, job, "-patches", patches)
	job.Env = []string{"CELERITY_LOOKAHEAD=none"}
	got, without := runWithStats(t, job, "-patches", patches)
	for rank := range with {
		if with[rank].Resizes != 0 || without[rank].Resizes < 100 {
			t.Errorf("rank %d resizes %d times with lookahead, and %d times without", rank, with[rank].Resizes, without[rank].Resizes)
		}
	}
	if !bytes.Equal(got, want) {
		t.Error("lookahead changes the output")
	}
}

func TestNoRankHoldsAllTheFormFactors(t *testing.T) {
	const all = 8 * 10_000 * 10_000
	path := filepath.Join(t.TempDir(), "stats.json")
	apptest.Job{Env: []string{"CELERITY_DRY_RUN=8", "CELERITY_STATS=" + path}}.Run(t, "-patches", "10000", "-steps", "10")
	var ranks []stats
	data, _ := os.ReadFile(path)
	if err := json.Unmarshal(data, &ranks); err != nil || ranks[0].PeakBytes < all/8*0.99 || ranks[0].PeakBytes > all/4 {
		t.Errorf("one rank of 8 should hold an eighth of %d bytes: %v, %s", all, err, data)
	}
}

func TestADryRunSchedulesEveryStep(t *testing.T) { apptest.DryRun(t, 50, "-patches", "128") }

func TestTheFilesHoldTheResponseAndItsPicture(t *testing.T) {
	picture := filepath.Join(t.TempDir(), "decay.png")
	file, summary := apptest.Job{}.Output(t, "-patches", "50", "-plot", picture)
	rows, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	if err != nil || len(rows) != int(summary["steps"])+1 || strings.Join(rows[0], ",") != "time,energy,decay_db" || rows[250][0] != "0.249" {
		t.Fatalf("%v in %.200s", err, file)
	}
	response := make([]float64, len(rows)-1)
	for i := range response {
		response[i], _ = strconv.ParseFloat(rows[i+1][1], 64)
	}
	within(t, 0, "rt60 from the file", rt60(t, response), summary["rt60"])
	data, _ := os.ReadFile(picture)
	if _, err := png.Decode(bytes.NewReader(data)); err != nil {
		t.Error(err)
	}
}

func TestDoubtfulRunsGetOneWarningAndSoundOnesNone(t *testing.T) {
	for want, args := range map[string][]string{
		"the mesh is open: 28.": {"-mesh", meshFile(t, roofless)}, // by reciprocity, the 24 m² of the roof over the other 84
		"raise -steps":          {"-steps", "100"},
		"lower -dt":             {"-dt", "0.01"},
		"":                      {"-absorption", "0.5"},
	} {
		_, stderr, err := apptest.Job{Ranks: 2}.Try(t, append(args, "-patches", "20")...)
		if warnings := strings.Count(stderr, "rsim: warning"); err != nil || warnings != min(len(want), 1) || !strings.Contains(stderr, want) {
			t.Errorf("%q: want %q, got %v: %s", args, want, err, stderr)
		}
	}
}

func TestBadInputGetsOneMessage(t *testing.T) {
	twoRooms := meshFile(t, shoebox+shapes.Box(7, 0, 0, 9, 4, 3))
	for want, args := range map[string][]string{
		"the source at 7,7,1 is outside":   {"-source", "7,7,1"}, // between the hall's wings
		"the receiver at 2,2,4 is outside": {"-receiver", "2,2,4"},
		"the room that holds the source":   {"-mesh", twoRooms, "-source", "1,1,1", "-receiver", "8,1,1"},
		"both at 1,1,1":                    {"-source", "1,1,1", "-receiver", "1,1,1"},
		"three numbers":                    {"-source", "1,2"},
		"-absorption 20":                   {"-absorption", "20"},
		"never dies away":                  {"-absorption", "0"},
		"-dt NaN":                          {"-dt", "NaN"},
		"-patches 0":                       {"-patches", "0"},
		"-scale -1":                        {"-scale", "-1"},
		"check -scale":                     {"-scale", "1000"},
		"absent.obj":                       {"-mesh", "absent.obj"},
		"room.obj: line 2":                 {"-mesh", meshFile(t, "v 0 0 0\nv 0 nan 0\n")},
		"no space that the mesh encloses":  {"-mesh", meshFile(t, shapes.Sides(0, 0, 0, 1, 1, 1)[0])},
	} {
		apptest.Job{Ranks: 3}.Refuses(t, want, args...)
	}
}

// Lengths and times scale together, so a model of a room must ring for that share of the room's time.
func TestASmallRoomGetsAShorterStep(t *testing.T) {
	_, room := apptest.Job{}.Output(t, "-patches", "30")
	_, model := apptest.Job{}.Output(t, "-patches", "30", "-scale", "0.02")
	if ratio := model["rt60"] / room["rt60"] / 0.02; !(ratio > 0.97 && ratio < 1.03) {
		t.Errorf("the room rings for %v s, and its model at 1:50 for %v s", room["rt60"], model["rt60"])
	}
}
