package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/examples/internal/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m, main) }

func TestItConvergesInTheSameStepsOnEverySplit(t *testing.T) {
	const n = 7
	file, summary := apptest.SameEverywhere(t, apptest.Splits(), "-size", "7")
	// Without rounding, it would need no more iterations than there are unknowns.
	if summary["steps"] > n*n || summary["residual"] > 1e-10 || summary["max_error"] > 1e-9 {
		t.Errorf("the summary is %v", summary)
	}
	x, _ := apptest.Array[float64](t, file)
	if len(x) != n*n || !(math.Abs(x[3*n+3]-1) < 1e-9 && math.Abs(x[1*n+3]-0.75) < 1e-9) {
		t.Errorf("the solution is %v", x)
	}
}

func TestIteratingPastAnExactSolutionKeepsIt(t *testing.T) {
	file, _ := apptest.Cluster(3).Output(t, "-size", "1")
	if x, _ := apptest.Array[float64](t, file); len(x) != 1 || x[0] != 1 {
		t.Errorf("the solution is %v, want [1]", x)
	}
}

func TestTooFewStepsGetOneWarning(t *testing.T) {
	_, stderr, err := apptest.Job{Ranks: 2}.Try(t, "-size", "15", "-steps", "3")
	if err != nil || strings.Count(stderr, "still above -tolerance") != 1 {
		t.Errorf("%v: %s", err, stderr)
	}
}

func TestADryRunPrintsItsSummary(t *testing.T) { apptest.DryRun(t, 25, "-size", "100") }

func TestBadFlagsAreRefused(t *testing.T) {
	apptest.Job{Ranks: 2}.Refuses(t, "-size 0 is not", "-size", "0")
	apptest.Job{Ranks: 2}.Refuses(t, "-tolerance -1", "-tolerance", "-1")
}

func TestAMatrixFromAFileHasTheAnswerOneOnEverySplit(t *testing.T) {
	const n = 60
	text := fmt.Sprintf("%%%%MatrixMarket matrix coordinate real symmetric\n%d %[1]d %d\n", n, 2*n-1)
	for i := 1; i <= n; i++ { // a tree, whose numbers jump about
		if text += fmt.Sprintln(i, i, 3.5); i > 1 {
			text += fmt.Sprintln(i, i/2, -1)
		}
	}
	file, summary := apptest.SameEverywhere(t, []apptest.Job{apptest.Cluster(3)}, "-matrix", apptest.File(t, []byte(text)))
	if x, _ := apptest.Array[float64](t, file); len(x) != n || !(math.Abs(x[n-1]-1) < 1e-9) || summary["max_error"] > 1e-9 {
		t.Errorf("the solution is %v, with %v", x, summary)
	}
}

func TestAMatrixThatIsNotSquareAndSymmetricIsRefused(t *testing.T) {
	for want, rest := range map[string]string{"not square": "2 3 1\n1 1 1\n", "the entry (1, 2) is 0 and (2, 1) is 5": "2 2 1\n2 1 5\n"} {
		apptest.Job{Ranks: 2}.Refuses(t, want, "-matrix", apptest.File(t, []byte("%%MatrixMarket matrix coordinate integer general\n"+rest)))
	}
}
