package record

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/celerity-go/celerity/internal/run/trace"
)

// A part is a rank's events on their way to rank 0, which runs the same program:
// a partHead, then each event as its difference from the one before.
type partHead struct {
	trace.Rank
	Labels []*trace.Label
	Count  int
}

const numbersPerEvent = 9

func encode(r trace.Rank) ([]byte, error) {
	head, places := partHead{Rank: r, Count: len(r.Events)}, map[*trace.Label]int{}
	body := make([]byte, 0, 24*len(r.Events))
	var previous [numbersPerEvent]int64
	for i := range r.Events {
		e := &r.Events[i]
		place, known := places[e.Label]
		if !known {
			place = len(head.Labels)
			places[e.Label], head.Labels = place, append(head.Labels, e.Label)
		}
		numbers := [...]int64{
			int64(place), int64(e.ID), int64(e.After), int64(e.Arrived), int64(e.Began), int64(e.Ended), int64(e.Size), int64(e.Peer), int64(e.Sequence),
		}
		for j, n := range numbers {
			body = binary.AppendVarint(body, n-previous[j])
		}
		previous = numbers
	}
	text, err := json.Marshal(head)
	return append(append(binary.AppendUvarint(nil, uint64(len(text))), text...), body...), err
}

var errDamaged = errors.New("a rank's part of the trace is damaged")

func decode(part []byte) (trace.Rank, error) {
	var head partHead
	size, n := binary.Uvarint(part)
	if n <= 0 || size > uint64(len(part)-n) || json.Unmarshal(part[n:][:size], &head) != nil || head.Count < 0 || head.Count > len(part) {
		return trace.Rank{}, errDamaged
	}
	part, head.Events = part[n:][size:], make([]trace.Event, head.Count)
	var v [numbersPerEvent]int64
	for i := range head.Events {
		for j := range v {
			difference, n := binary.Varint(part)
			if n <= 0 {
				return trace.Rank{}, errDamaged
			}
			v[j], part = v[j]+difference, part[n:]
		}
		if v[0] < 0 || v[0] >= int64(len(head.Labels)) {
			return trace.Rank{}, errDamaged
		}
		head.Events[i] = trace.Event{
			Label: head.Labels[v[0]], ID: int(v[1]), After: int(v[2]), Arrived: time.Duration(v[3]), Began: time.Duration(v[4]), Ended: time.Duration(v[5]),
			Size: int(v[6]), Peer: int(v[7]), Sequence: int(v[8]),
		}
	}
	return head.Rank, nil
}
