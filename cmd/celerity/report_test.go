package main

import (
	"os"
	"strings"
	"testing"
)

func newReportDesk(t *testing.T) (d *desk, trace string) {
	text, err := os.ReadFile("../../internal/run/trace/testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	d = newDesk(t)
	d.write("run.json", string(text))
	return d, string(text)
}

func TestReportPrintsTextAndWritesAPage(t *testing.T) {
	d, _ := newReportDesk(t)
	d.contains(d.celerity(true, "report run.json"), "wavesim on 2 ranks", "Critical path", "wave.go:32", "What to try next", "is in run.html")
	d.celerity(true, "report -html other.html run.json")
	if page := d.read("run.html"); page != d.read("other.html") || !strings.Contains(page, "<h1>wavesim on 2 ranks") {
		t.Error("the two pages differ, or lack their heading")
	}
}

func TestReportExplainsBadInputAndKeepsTheTrace(t *testing.T) {
	d, trace := newReportDesk(t)
	d.write("stats.json", `[{"rank": 0}]`)
	d.write("idle.json", `{"celerity": {"version": 1, "ranks": [{"devices": 1}]}, "traceEvents": []}`)
	for line, want := range map[string]string{
		"report":                              "give one trace",
		"report absent.json":                  "absent.json",
		"report stats.json":                   "CELERITY_TRACE=FILE",
		"report idle.json":                    "no kernel",
		"report -html ./run.json run.json":    "would replace the trace",
		"report -html absent/a.html run.json": "cannot write absent/a.html",
	} {
		d.contains(d.celerity(false, line), want)
	}
	if d.read("run.json") != trace || d.has("stats.html") {
		t.Error("a failed report has written something")
	}
}
