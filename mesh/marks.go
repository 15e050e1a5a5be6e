package mesh

import (
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// OnFaces carries values over to some faces from the elements that lie on them, and waits. So a
// solver learns which faces of the boundary are in a physical group.
//
// Each row of the table has the corners of an element, which has the value at the same index. A face
// gets that of the first element with its corners, in whatever order, or else zero.
func OnFaces[T any](q *celerity.Queue, faces Faces, table buffer.Buffer2[int32], values buffer.Buffer1[T]) (found buffer.Buffer1[T], err error) {
	q.Helper()
	rows, corners := table.Bounds().Len(0), faces.Nodes.Bounds().Len(1)
	switch err = team.Readable(faces.Nodes, table, values); {
	case err != nil:
	case corners > len(side{}.Nodes):
		err = fmt.Errorf("the faces have %d corners, and may have up to %d", corners, len(side{}.Nodes))
	case table.Bounds().Len(1) != corners:
		err = fmt.Errorf("%s has %d columns, and the faces have %d corners", storage.Of(table), table.Bounds().Len(1), corners)
	case values.Bounds().Len(0) != rows:
		err = fmt.Errorf("%s has %d values for the %d rows of %s", storage.Of(values), values.Bounds().Len(0), rows, storage.Of(table))
	default:
		err = setUp(q, "mesh.OnFaces", int64(faces.Nodes.Bounds().Len(0)), func(m *team.Member) error {
			post, keys := sendCorners(m, table)
			lo, hi := team.Even(m, rows).Of(m)
			known := make(map[[4]int32]T, len(keys))
			for i, v := range slices.Backward(team.Send(post, team.Read(m, values, lo, hi))) {
				known[keys[i]] = v
			}
			post, keys = sendCorners(m, faces.Nodes)
			joined := team.Join(m, "values on faces", team.Reply(post, team.Map(keys, func(key [4]int32) T { return known[key] })))
			team.Do(m, func() { found = joined })
			return nil
		})
	}
	if err != nil {
		return buffer.Buffer1[T]{}, fmt.Errorf("finding the values on faces: %w", err)
	}
	return found, nil
}

// sendCorners sorts the corners of each row of a table, and sends them to a member that follows
// from them alone. It returns those that have arrived, in the order of their rows.
func sendCorners(m *team.Member, table buffer.Buffer2[int32]) (*team.Post, [][4]int32) {
	lo, hi := team.Even(m, table.Bounds().Len(0)).Of(m)
	rows := team.Rows[int32]{Shape: team.Equal(hi-lo, table.Bounds().Len(1)), Items: team.Read(m, table, lo, hi)}
	defer rows.Drop()
	keys, to := make([][4]int32, rows.Len()), make([]int32, rows.Len())
	for i := range keys {
		s := side{Nodes: [4]int32{math.MaxInt32, math.MaxInt32, math.MaxInt32, math.MaxInt32}}
		copy(s.Nodes[:], rows.Row(i))
		keys[i] = s.sorted()
		to[i] = int32(digest.Mix(uint64(keys[i][0]), uint64(keys[i][1])) >> 32 % uint64(m.Count))
	}
	post := team.NewPost(m, to)
	return post, team.Send(post, keys)
}
