package report

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

func TestMovesOfCutsSurviveTheFileAndAreReported(t *testing.T) {
	tr := stencil{ranks: 2, steps: 20, compute: func(rank, step int) time.Duration {
		if step < 10 {
			return time.Duration(1+2*rank) * ms
		}
		return 2 * ms
	}}.trace()
	move := trace.NewMove("kernel step", "model.go:1", [][]int{{0, 75, 100}}, 0.5, false)
	move.At = 30 * ms
	tr.Ranks[0].Moves = []trace.Move{move}
	var file bytes.Buffer
	if err := tr.Write(&file); err != nil {
		t.Fatal(err)
	}
	read, err := trace.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(analyse(t, read).Text()), " ")
	for _, want := range []string{"1 move of cuts to balance kernel step at model.go:1", "50% more to do", "0.50 to 1.50 times", "30 ms until the cuts had moved"} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q: %s", want, text)
		}
	}
}
