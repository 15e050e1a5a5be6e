package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestANamePicksALineOrAGroupButNoLongerName(t *testing.T) {
	chosen, err := choose(lines(), []string{"nbody", "sum/float64"})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, l := range chosen {
		names = append(names, l.name)
	}
	if diff := cmp.Diff([]string{"nbody/1", "nbody/2", "sum/float64"}, names); diff != "" {
		t.Error(diff)
	}
	if _, err := choose(lines(), []string{"wave"}); err == nil {
		t.Error("a name that matches no line was taken")
	}
}

func TestSpeedsAreComparedRoundByRound(t *testing.T) {
	var report strings.Builder
	printLine(&report, wavesim("w", 1, 8, 1, 0.9), [][]sample{
		{{seconds: 1}, {seconds: 4}, {seconds: 9}},
		{{seconds: 2}, {seconds: 2}, {seconds: 12}},
	})
	for _, want := range []string{"4.0000 (1.0000–9.0000)", "0.75 (0.50–2.00)", "speed ≥ 0.90: MISSED"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &report)
		}
	}
}
