package gpu

import (
	"math/rand/v2"
	"testing"
	"time"
)

// The steps are issued a second ahead, so that only their being seen can correct
// the anchor. The first is seen late, and so is one in ten of the others.
func TestTheAnchorFollowsADriftingGPU(t *testing.T) {
	const lasts, promptly = 100 * time.Microsecond, 5 * time.Microsecond
	for _, drift := range []float64{-100e-6, 0, 100e-6} {
		random := rand.New(rand.NewPCG(1, 2))
		origin := time.Hour
		a := anchor{at: origin + 3*time.Millisecond, checked: origin + 3*time.Millisecond}
		for step := 40; step < 600_000; step++ {
			truth := origin + time.Duration(step)*lasts
			seen := truth + time.Duration(random.Int64N(int64(promptly)))
			if step%10 == 9 {
				seen += lasts / 2
			}
			began, ended := a.place(time.Duration(float64(truth-origin)*(1+drift)), lasts, truth-time.Second, seen)
			if (ended-truth).Abs() > promptly || ended-began != lasts {
				t.Fatalf("drift %g: step %d is placed %v from its end, and lasts %v", drift, step, ended-truth, ended-began)
			}
		}
	}
}
