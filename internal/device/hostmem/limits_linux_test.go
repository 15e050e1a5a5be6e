package hostmem

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEachControlGroupBelowTheMachinesMemoryIsALimit(t *testing.T) {
	for _, files := range []map[string]string{{
		"proc/self/cgroup":                  "0::/job/step\n",
		"sys/fs/cgroup/job/step/memory.max": "max\n",
		"sys/fs/cgroup/job/memory.max":      "1000\n",
		"sys/fs/cgroup/memory.max":          "5000\n",
	}, {
		"proc/self/cgroup": "5:cpu:/other\n4:memory:/job\n",
		"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000\n",
		"sys/fs/cgroup/memory/memory.limit_in_bytes":     "9223372036854771712\n",
	}} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := limitsOf(root, 4000, 10); !slices.Equal(got, []Limit{{"", 4010}, {"/job", 1010}}) {
			t.Errorf("the limits of %v are %v", files, got)
		}
	}
}

func TestALimitCoversOnlyTheRanksThatAreUnderIt(t *testing.T) {
	file, name := CreateFile()
	defer file.Close()
	if err := file.Truncate(3 * 8); err != nil {
		t.Fatal(err)
	}
	node, pair := Limit{"", 1000}, Limit{"/pair", 500}
	limits := map[int][]Limit{0: {node, pair}, 1: {node, pair}, 2: {node, {"/single", 900}}}
	var accounts []*Account
	for rank := range 3 { // each has its own mapping, as processes would
		tally, err := SharedTally(name, 3)
		if err != nil {
			t.Fatal(err)
		}
		accounts = append(accounts, tally.Account(rank, limits))
	}
	for _, step := range []struct {
		rank, bytes int
		refusal     string
	}{{0, 400, ""}, {1, 200, "/pair allows 500"}, {2, 550, ""}, {1, 100, "the node has 1000"}, {2, -550, ""}, {1, 100, ""}} {
		if step.bytes < 0 {
			accounts[step.rank].Give(-step.bytes)
		} else if err := accounts[step.rank].Take(step.bytes); (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Errorf("%+v: got %v", step, err)
		}
	}
}
