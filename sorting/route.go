package sorting

import (
	"errors"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/radix"
	"github.com/celerity-go/celerity/rangemapper"
)

// This file finds where to cut each device's sorted keys, so that the pieces for a device fill
// its share exactly.
//
// For each border between two shares, the devices search together for the key that will lie right
// after it. Each round settles two bits of that key, from the top: every device counts its keys
// below three candidates, and the sums show which is the highest that does not pass the border.
// Drawing samples would take fewer rounds, but the shares would come out uneven, and some keys
// would have to travel twice.

// A search is one device's part in the search for one border.
type search struct {
	Prefix uint64   // the bits of the ordinal that are settled
	Below  [5]int32 // how many of the device's keys lie below each quarter of what the prefix leaves open
}

// ties are the positions, in a device's share, of the keys that equal the one after a border.
type ties struct{ Lo, Hi int32 }

//celerity:kernel
type narrow[K buffer.Number] struct {
	Keys     buffer.Read1[K]
	Extents  buffer.Read1[radix.Extent] // of all devices
	Searches buffer.ReadWrite2[search]
	Ties     buffer.Write2[ties]
	// Sums has, for each border, Below[1:4] of the round before, summed over the devices.
	Sums     buffer.Read2[int]
	NextSums buffer.Sum2[int]
	Open     int // how many bits are not settled once Sums has been looked at
}

func (k *narrow[K]) Run(device, border int) {
	own, s := k.Extents.At(device), k.Searches.At(device, border)
	lo, hi := int32(0), int32(own.Count)
	if k.Open < widthOf[K]() {
		quarter := 0
		for quarter < 3 && k.Sums.At(border, quarter) <= k.Extents.At(border+1).First {
			quarter++
		}
		s.Prefix, lo, hi = s.Prefix|uint64(quarter)<<k.Open, s.Below[quarter], s.Below[quarter+1]
	}
	k.Ties.Set(device, border, ties{lo, hi})
	s.Below[0], s.Below[4] = lo, hi
	for quarter := 1; quarter < 4 && k.Open > 0; quarter++ {
		candidate := s.Prefix | uint64(quarter)<<(k.Open-2)
		for end := hi; lo < end; {
			if middle := lo + (end-lo)/2; ordinal(k.Keys.At(own.First+int(middle))) < candidate {
				lo = middle + 1
			} else {
				end = middle
			}
		}
		s.Below[quarter] = lo
		k.NextSums.Add(border, quarter-1, int(lo))
	}
	k.Searches.Set(device, border, s)
}

// findRoute returns the transfers that take each device's sorted keys to their devices.
func findRoute[K buffer.Number](j job, keys buffer.Buffer1[K]) (celerity.Route, error) {
	j.Helper()
	q, devices, all := j.Queue, j.AllDevices(), rangemapper.All()
	searches, tied := buffer.Zeros2[search](q, devices, devices-1), buffer.New2[ties](q, devices, devices-1)
	sums, next := buffer.Zeros2[int](q, devices-1, 3), buffer.Zeros2[int](q, devices-1, 3)
	for open := widthOf[K](); open >= 0; open -= 2 {
		celerity.For2(q, searches.Bounds(), narrow[K]{
			keys.Read(j.share), j.extents.Read(all), searches.ReadWrite(j.Own), tied.Overwrite(j.Own), sums.Read(all), next.Reduce(all), open,
		})
		sums, next = next, sums
	}
	future := celerity.FenceCounts(q, tied)
	searches.Free()
	tied.Free()
	sums.Free()
	next.Free()
	found, err := future.Wait()
	if errors.Is(err, celerity.ErrDryRun) {
		found, err = guessTies(j.shares), nil
	}
	if err != nil {
		return celerity.Route{}, err
	}
	return celerity.NewRoute(j.shares, j.shares, transfersOf(j.shares, found)), nil
}

// transfersOf cuts the shares at their ties, which are listed by device and then by border. The
// lowest devices' ties go before a border, which keeps equal keys in their order.
func transfersOf(shares rangemapper.Shares, found []ties) (transfers []celerity.Transfer) {
	devices, to := shares.Devices(), 0
	sent := make([]int, devices)
	for receiver := range devices {
		tiesOf := func(d int) ties {
			if receiver == devices-1 {
				return ties{int32(shares.Of(d).Count()), int32(shares.Of(d).Count())}
			}
			return found[d*(devices-1)+receiver]
		}
		room := shares.Of(receiver).Hi(0)
		for d := range devices {
			room -= int(tiesOf(d).Lo)
		}
		for d := range devices {
			t := tiesOf(d)
			taken := min(room, int(t.Hi-t.Lo))
			if count := int(t.Lo) + taken - sent[d]; count > 0 {
				transfers = append(transfers, celerity.Transfer{From: shares.Of(d).Lo(0) + sent[d], To: to, Count: count})
				sent[d], to = sent[d]+count, to+count
			}
			room -= taken
		}
	}
	return transfers
}

// guessTies deals the places of the result out to the devices in turn, as keys in random order about would.
func guessTies(shares rangemapper.Shares) []ties {
	devices, n := shares.Devices(), shares.Len()
	found := make([]ties, 0, devices*(devices-1))
	shortest, longer := n/devices, 0
	for d := range devices {
		length := shares.Of(d).Count()
		for border := range devices - 1 {
			at := shares.Of(border).Hi(0)
			turn := at / devices
			if turn >= shortest { // the last turn is only for the longer shares
				turn = shortest
				if length > shortest && longer < at-shortest*devices {
					turn++
				}
			} else if d < at%devices {
				turn++
			}
			found = append(found, ties{int32(turn), int32(turn)})
		}
		longer += length - shortest
	}
	return found
}
