//go:build mpi && cgo

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

func init() { scenarios["meter"] = meter }

// meter runs a command in the place of a rank, and prints its peak memory. That is
// never less than the meter's own, about 7 MiB.
func meter() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("peak", cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, "KiB")
	os.Exit(0)
}

func onlyLong(t *testing.T) {
	if !testenv.Long {
		t.Skip("it is a long test")
	}
}

// peakKiB returns the largest resident memory that any rank of a command had.
func peakKiB(t *testing.T, ranks int, command []string) (most int) {
	j := job(ranks, "meter", "GOGC=25") // or a short run would end before its first 4 MB of garbage are collected
	j.Command, j.Limit = append(j.Command, command...), 30*time.Minute
	result := j.MustRun(t)
	peaks := regexp.MustCompile(`peak (\d+) KiB`).FindAllStringSubmatch(result.Stdout, -1)
	if len(peaks) != ranks {
		t.Fatal(result)
	}
	for _, peak := range peaks {
		n, _ := strconv.Atoi(peak[1])
		most = max(most, n)
	}
	return most
}

func TestAMillionStepsTakeNoMoreMemoryThanATenthOfThem(t *testing.T) {
	onlyLong(t)
	wavesim := filepath.Join(t.TempDir(), "wavesim")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-tags=mpi", "-o", wavesim, "github.com/celerity-go/celerity/examples/wavesim").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, command := range map[string][]string{
		"wavesim":                      {wavesim, "-size", "64", "-steps"},
		"making and freeing":           {self, "make-and-free"},
		"only reading":                 {self, "only-read"},
		"only reading, with no replay": {"env", "CELERITY_REPLAY=off", self, "only-read"},
	} {
		for ranks := 1; ranks <= 2; ranks++ {
			t.Run(fmt.Sprintf("%s on %d", name, ranks), func(t *testing.T) {
				short := peakKiB(t, ranks, slices.Concat(command, []string{"100000"}))
				long := peakKiB(t, ranks, slices.Concat(command, []string{"1000000"}))
				ratio := float64(long) / float64(short)
				t.Logf("%d KiB, then %d KiB: %.3f times", short, long, ratio)
				if ratio > 1.2 {
					t.Fail()
				}
			})
		}
	}
}

func TestABufferATransferAFileAndAKernelMayExceed31Bits(t *testing.T) {
	onlyLong(t)
	for ranks := testenv.Size(3, 3, 2); ranks <= 3; ranks++ { // with three, the fence is a collective
		t.Run(fmt.Sprintf("on %d", ranks), func(t *testing.T) {
			j := job(ranks, "huge", "CELERITY_STATS=stats.json")
			j.Dir, j.Limit = t.TempDir(), 30*time.Minute
			prints(t, j, map[string]int{fmt.Sprintf("right for %d elements", hugeLength): ranks})

			var stats []struct {
				Sent int `json:"bytes_sent"`
			}
			text, _ := os.ReadFile(filepath.Join(j.Dir, "stats.json"))
			if err := json.Unmarshal(text, &stats); err != nil || stats[0].Sent < hugeLength {
				t.Errorf("the ranks sent %v bytes (%v)", stats, err)
			}
			mustHoldTheMarks(t, filepath.Join(j.Dir, "huge.npy"))
		})
	}
}

func mustHoldTheMarks(t *testing.T, path string) {
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	file := bufio.NewReader(f)
	if header, err := file.ReadString('\n'); err != nil || !regexp.MustCompile(fmt.Sprintf(`'\|u1'.*\(%d,\)`, hugeLength)).MatchString(header) {
		t.Fatalf("the header is %q (%v)", header, err)
	}
	block, read := make([]byte, 1<<20), 0
	for err == nil {
		var n int
		n, err = file.Read(block)
		for i, v := range block[:n] {
			if v != markAt(read+i) {
				t.Fatalf("element %d of the file is %d", read+i, v)
			}
		}
		read += n
	}
	if err != io.EOF || read != hugeLength {
		t.Errorf("the file has %d elements (%v)", read, err)
	}
}
