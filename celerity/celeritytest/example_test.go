package celeritytest_test

import (
	"fmt"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
)

func ExampleRun() {
	// In a test file, this is func TestTheLastValueArrives(t *testing.T).
	_ = func(t *testing.T) {
		got := celeritytest.Run(t, func(q *celerity.Queue) ([]int, error) {
			x := buffer.From1(q, []int{1, 2, 3})
			// Submit the kernels under test here.
			return celerity.Fence(q, x).Wait()
		})
		if got[2] != 3 {
			t.Errorf("got %v", got)
		}
	}
}

func ExampleSplit() {
	fmt.Println(celeritytest.Split{Ranks: 3, Devices: 2, Backend: "cpu"})
	// Output: 3 ranks × 2 devices on cpu
}
