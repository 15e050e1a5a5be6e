package celerity

import (
	"cmp"
	"reflect"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/rangemapper"
)

// AllGather copies all of a buffer to every device. No program needs it to be
// right: a kernel that reads all of the buffer causes the same transfers.
func AllGather(q *Queue, b buffer.Any) {
	q.stream.Collective("AllGather", q.stream.Sites().Caller(1), grid.Size(q.AllDevices()), task.Access{Buffer: storage.Of(b), Mapper: rangemapper.All(), Mode: access.Read})
}

// ReduceScatter sets element j of sum to the sum of column j of parts, and
// leaves each device with the share that a one-to-one kernel over sum reads. It
// is fastest when parts has one row for each device of the job. Unlike the sums
// of a kernel, it rounds at each addition, so floats come out alike only for one
// split and one set of settings.
func ReduceScatter[T buffer.Number](q *Queue, sum buffer.Buffer1[T], parts buffer.Buffer2[T]) {
	sumRows(q, "ReduceScatter", sum, parts, sum.Bounds(), rangemapper.OneToOne())
}

// AllReduce is [ReduceScatter], but leaves all of sum on every device.
func AllReduce[T buffer.Number](q *Queue, sum buffer.Buffer1[T], parts buffer.Buffer2[T]) {
	sumRows(q, "AllReduce", sum, parts, grid.Size(q.AllDevices()), rangemapper.All())
}

var wholeRows = rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())

// sumRows submits the sum, and at once the read that ends it: until then the
// rows themselves stand for its partial results.
func sumRows[T buffer.Number](q *Queue, title string, sum buffer.Buffer1[T], parts buffer.Buffer2[T], readers grid.Box, read mapping.Mapper) {
	site, rows := q.stream.Sites().Caller(2), parts.Bounds()
	add := reduce.Once[buffer.Buffer1[T]](func() *reduce.Operator { return access.OperatorOf(reflect.TypeFor[buffer.Sum1[T]]()) })
	add = cmp.Or(add.Quick, add)
	q.stream.Collective(title, site, grid.Size(rows.Len(0)),
		task.Access{Buffer: storage.Of(parts), Mapper: wholeRows, Mode: access.Read},
		task.Access{Buffer: storage.Of(sum), Mapper: rangemapper.All(), Mode: access.Reduce, Operator: add})
	q.stream.Collective(title, site, readers, task.Access{Buffer: storage.Of(sum), Mapper: read, Mode: access.Read})
}
