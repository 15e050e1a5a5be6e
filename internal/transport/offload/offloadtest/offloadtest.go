// Package offloadtest gives the calls that every communicator is tried with, and
// their answers.
package offloadtest

import (
	"encoding/binary"
	"slices"

	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// Calls returns every kind with every number, on equal, unequal and empty shares.
func Calls(library offload.Library, members int) (calls []*offload.Call) {
	even, uneven, lone := slices.Repeat([]int{1000}, members), make([]int, members), make([]int, members)
	for m := range uneven {
		uneven[m] = 37 + 901*m%1500
	}
	lone[members/2] = 1
	add := func(kind collective.Kind, number reduce.Number, counts []int) {
		calls = append(calls, &offload.Call{Library: library, Kind: kind, Number: number, Counts: counts})
	}
	for _, counts := range [][]int{even, uneven, lone} {
		add(collective.AllGather, reduce.Int8, counts)
		for _, number := range []reduce.Number{reduce.Int32, reduce.Int64, reduce.Float32, reduce.Float64} {
			add(collective.ReduceScatter, number, counts)
			add(collective.AllReduce, number, counts[members/2:][:1])
		}
	}
	return calls
}

// A Case is the memory of one member's call.
type Case struct {
	Src, Dst []byte // before it
	Want     []byte // at Dst afterwards
}

// CaseOf works out a member's answer.
func CaseOf(c *offload.Call, member, members int) (k Case) {
	at := 0
	for share, count := range c.Counts {
		for range count {
			mine, sum := value(c.Number, member, at), int64(0)
			for m := range members {
				sum += value(c.Number, m, at)
			}
			if c.Kind != collective.AllGather {
				k.Src = appendNumber(k.Src, c.Number, mine)
			}
			switch {
			case c.Kind == collective.AllGather: // only the member's own share starts right
				k.Dst, k.Want = appendNumber(k.Dst, c.Number, mine), appendNumber(k.Want, c.Number, value(c.Number, share, at))
			case c.Kind == collective.AllReduce || share == member:
				k.Dst, k.Want = appendNumber(k.Dst, c.Number, -1), appendNumber(k.Want, c.Number, sum)
			}
			at++
		}
	}
	return k
}

// value makes integers overflow, and floats add up exactly in any order.
func value(n reduce.Number, member, at int) int64 {
	v := int64(at*131 + member*7 + 1)
	if n >= reduce.Float32 {
		return v%4096 - 2000
	}
	return v * 0x5851f42d4c957f2d
}

func appendNumber(bytes []byte, n reduce.Number, v int64) []byte {
	as := [...]any{reduce.Int8: int8(v), reduce.Int32: int32(v), reduce.Int64: v, reduce.Float32: float32(v), reduce.Float64: float64(v)}
	bytes, _ = binary.Append(bytes, binary.NativeEndian, as[n]) // fails only for other types
	return bytes
}
