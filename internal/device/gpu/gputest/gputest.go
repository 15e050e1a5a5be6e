// Package gputest tests package gpu on one binding of a driver, and tests the
// stand-in under it. What needs the stand-in is skipped on a real GPU.
package gputest

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/devicetest"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

// A Binding makes a fresh driver.
type Binding func() gpu.Driver

// Run runs every test as a subtest.
func Run(t *testing.T, bind Binding) {
	if name := os.Getenv(childVariable); name != "" {
		runChild(t, bind, name)
		return
	}
	require(t, bind)
	for _, test := range []struct {
		name        string
		run         func(*testing.T, Binding)
		standinOnly bool
	}{
		{"Conformance", conformance, false},
		{"DataPassesThroughEveryStream", relayWorks, false},
		{"BlocksSynchroniseAndWarpsShuffle", cooperation, false},
		{"TimedOpsSayWhenAndWhereTheyRan", timedOps, false},
		{"ASteadyLaunchAllocatesNothing", steadyLaunch, false},
		{"MoreLaunchesThanAStreamHoldsKeepTheirOrder", deepQueue, false},
		{"CopiesWorkWithHugePitchesAndManyRows", extremeCopies, false},
		{"NothingThatFollowsAFaultIsReportedDone", faultStopsSuccessors, false},
		{"AKernelWithoutGeneratedCodeIsAnError", noCode, false},
		{"ACompileErrorHoldsTheLog", badSource, false},
		{"ChurnNeverLosesAContext", churn, false},
		{"TheFirstGPUIsActiveBetweenCalls", firstGPUStaysActive, false},
		{"AProgramStartsWithoutADriver", withoutDriver, false},
		{"HiddenGPUsAreAbsent", hiddenGPUs, false},
		{"TheRealROCmHasEveryFunction", realROCm, true},
		{"TheRealNVRTCIsLoadedWithItsBuiltins", realNVRTC, true},
		{"RanksTakeTheirShareOfTheVisibleGPUs", visibleGPUs, true},
		{"FreedMemoryMakesRoomAndTooMuchIsAnError", memoryPressure, true},
		{"EveryKindOfWaitIsNeeded", everyWaitIsNeeded, true},
		{"EveryDriverErrorEndsCleanly", everyError, true},
		{"TheStandInCatches", misuses, true},
		{"TheStandInPoisonsFreshMemory", poison, true},
		{"TheStandInPoisonsSharedMemoryForEachBlock", sharedPoison, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.standinOnly && !onStandIn() {
				t.Skip("needs scripts/standin")
			}
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			test.run(t, bind)
		})
	}
}

func onStandIn() bool { return os.Getenv("STANDIN") != "" }

// require skips the test if there is no GPU.
func require(t testing.TB, bind Binding) {
	d := bind()
	_, err := d.Start()
	if errors.Is(err, device.ErrAbsent) {
		testenv.Missing(t, "%v\nuse scripts/standin %s", err, d.Name())
	}
	must(t, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seeds returns how many orders of the streams a test tries.
func seeds(usual int) int { return max(usual, testenv.Size(1, 12, 50)) }

// conformance gives the stand-in's two devices a link, no link, one card to
// share, a pitch limit that most copies exceed, and threads that submit.
func conformance(t *testing.T, bind Binding) {
	if !onStandIn() {
		devicetest.Run(t, func(c device.Config) (device.Backend, error) { return gpu.Open(bind(), c) })
		return
	}
	layouts := []struct {
		name, peers, pitch string
		ranks, threads     int
	}{
		{"Peers", "all", "2147483647", 1, 1},
		{"Staged", "none", "2147483647", 1, 1},
		{"OneCard", "none", "100", 4, 1},
		{"Submitters", "all", "2147483647", 1, 8},
	}
	for seed := range seeds(len(layouts)) {
		layout := layouts[seed%len(layouts)]
		t.Run(fmt.Sprint(layout.name, seed), func(t *testing.T) {
			t.Setenv("STANDIN_SEED", fmt.Sprint(seed))
			t.Setenv("STANDIN_PEERS", layout.peers)
			t.Setenv("STANDIN_MAX_PITCH", layout.pitch)
			devicetest.Run(t, func(c device.Config) (device.Backend, error) {
				c.LocalRanks, c.Threads = layout.ranks, layout.threads
				return gpu.Open(bind(), c)
			})
		})
	}
}

// CheckList compares a backend's public list of GPUs with what a rank gets by default.
func CheckList[C ~gpu.Card](t *testing.T, bind Binding, cards []C, err error) {
	require(t, bind)
	must(t, err)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	b, err := gpu.Open(bind(), device.Config{LocalRanks: 1, Wake: func() {}})
	must(t, err)
	if len(cards) != b.Info().GPUs || gpu.Card(cards[0]).Model == "" || gpu.Card(cards[0]).Memory <= 0 {
		t.Errorf("the list is %+v, and a rank gets %+v", cards, b.Info())
	}
	must(t, b.Close())
}
