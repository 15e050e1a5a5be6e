package celerity_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

// A stack is a program that reads each of its layers whole and transiently, in
// passes. Right numbers would not show that it keeps their copies.
type stack struct {
	ranks, devices int
	rows           []int // of each layer
}

const stackColumns = 64

func (s stack) program(passes int) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		var layers []buffer.Buffer2[float32]
		for _, rows := range s.rows {
			layers = append(layers, filled(q, "layer", rows, stackColumns))
		}
		out := filled(q, "out", s.ranks*s.devices, 1)
		for i := range passes * len(layers) {
			whole := layers[i%len(layers)].Read(rangemapper.Transient(rangemapper.All()))
			celerity.For2(q, out.Bounds(), shift{In: whole, Out: out.Write(rangemapper.OneToOne())})
		}
		return nil
	}
}

func TestRandomTransientReadsLeaveNoCopyAndNoMemory(t *testing.T) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 2))
		s := stack{ranks: 2 + r.IntN(3), devices: 1 + r.IntN(2)}
		const rowBytes, mostRows = 4 * stackColumns, 64
		shares, all, variety := 4, 0, []int{1, 3, 30}[r.IntN(3)]
		for range 40 {
			rows := mostRows - r.IntN(variety)
			s.rows, all = append(s.rows, rows), all+rows*rowBytes
			shares += (rows + s.ranks*s.devices - 1) / (s.ranks * s.devices) * rowBytes
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			opts := []celerity.Option{celerity.WithRanks(s.ranks), celerity.WithDevices(s.devices), celerity.WithCollectives("off")}
			sent := 0
			for _, rank := range statsOf(t, s.program(2), opts...) {
				sent += rank.BytesSent
				if rank.PeakBytes > s.devices*(shares+8*mostRows*rowBytes) {
					t.Errorf("%+v: a rank holds %d bytes, of which its own are at most %d", s, rank.PeakBytes, s.devices*shares)
				}
			}
			if want := 2 * (s.ranks - 1) * all; sent != want {
				t.Errorf("%+v: %d bytes are sent, not %d", s, sent, want)
			}
			must(t, asGo(s.program(2), append(opts, celerity.WithDeviceMemory(shares+mostRows*rowBytes))...))
		})
	}
}
