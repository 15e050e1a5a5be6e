package celerity_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/transport/collective"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// number gives each element a value of its own.
type number struct{ Out buffer.Write2[int32] }

func (k *number) Run(i, j int) { k.Out.Set(i, j, int32(i<<16+j)) }

// look declares a read.
type look struct{ In buffer.Read2[int32] }

func (*look) Run(int, int) {}

// lookAtSum declares a read of a sum.
type lookAtSum struct{ In buffer.Read1[int32] }

func (*lookAtSum) Run(int) {}

// addColumns adds item (i, j) to element j.
type addColumns struct{ Sum buffer.Sum1[int32] }

func (k *addColumns) Run(i, j int) { k.Sum.Add(j, int32(i<<16+j)) }

func numbered(q *celerity.Queue, rows, columns int, opts ...celerity.TaskOption) buffer.Buffer2[int32] {
	b := buffer.New2[int32](q, rows, columns)
	celerity.For2(q, b.Bounds(), number{b.Overwrite(rm.OneToOne())}, opts...)
	return b
}

func tallied(q *celerity.Queue, rows, columns int, opts ...celerity.TaskOption) buffer.Buffer1[int32] {
	sum := buffer.New1[int32](q, columns)
	celerity.For2(q, grid.Size(rows, columns), addColumns{sum.Reduce(rm.Axes(rm.Along(1)))}, opts...)
	return sum
}

var collectiveNote = regexp.MustCompile(`\(([a-z-]+ of \d+) ranks`)

func TestCollectivesAreRecognisedFromMappersAndOwners(t *testing.T) {
	const ranks = 8 // of which the test sees rank 4
	mesh := celerity.NewMesh(2, 4)
	onOne := celerity.Place(celerity.NewMesh(ranks).At(0, 4))
	reading := func(m rm.Mapper, write, read []celerity.TaskOption) func(*celerity.Queue) {
		return func(q *celerity.Queue) {
			b := numbered(q, 29, 31, write...)
			celerity.For2(q, b.Bounds(), look{b.Read(m)}, read...)
		}
	}
	summing := func(m rm.Mapper, write, read []celerity.TaskOption) func(*celerity.Queue) {
		return func(q *celerity.Queue) {
			sum := tallied(q, 29, 31, write...)
			celerity.For1(q, sum.Bounds(), lookAtSum{sum.Read(m)}, read...)
		}
	}
	only := func(o celerity.TaskOption) []celerity.TaskOption { return []celerity.TaskOption{o} }
	onMesh := only(celerity.Place(mesh, 0, 1))
	for _, c := range []struct {
		name, want string
		program    func(*celerity.Queue)
	}{
		{"uneven pieces", "all-gather of 8", reading(rm.All(), nil, nil)},
		{"a sub-region", "all-gather of 8", reading(rm.Fixed(grid.Size(29, 31).With(1, 7, 8)), nil, nil)},
		{"idle writers", "all-gather of 8", reading(rm.All(), only(celerity.Multiple(10)), nil)},
		{"idle readers", "all-gather of 4", reading(rm.All(), nil, only(celerity.Place(mesh.At(0, 1), 1)))},
		{"the rows of a mesh", "all-gather of 4", reading(rm.Slice(1), onMesh, onMesh)},
		{"the columns of a mesh", "all-gather of 2", reading(rm.Slice(0), onMesh, onMesh)},
		{"a fence", "all-gather of 8", func(q *celerity.Queue) { celerity.Fence(q, numbered(q, 29, 31)) }},
		{"one writer", "broadcast of 8", reading(rm.All(), only(onOne), nil)},
		{"one reader", "gather of 8", reading(rm.OneToOne(), nil, only(onOne))},
		{"one writer, many shares", "scatter of 8", reading(rm.OneToOne(), only(onOne), nil)},
		{"a transpose", "all-to-all of 8", reading(rm.Transpose(), nil, nil)},
		{"a sum read in shares", "reduce-scatter of 8", summing(rm.OneToOne(), nil, nil)},
		{"a sum read whole", "all-reduce of 8", summing(rm.All(), nil, nil)},
		{"a sum read by one", "reduce of 8", summing(rm.All(), nil, only(onOne))},
		{"sums in the columns of a mesh", "all-reduce of 2", func(q *celerity.Queue) {
			sum := tallied(q, 29, 31, onMesh...)
			celerity.For2(q, grid.Size(29, 31), readsColumn{sum.Read(rm.Axes(rm.Along(1)))}, onMesh...)
		}},
		{"a stencil", "", reading(rm.Star(1), nil, nil)},
		{"a shift", "", reading(rm.Axes(rm.Along(0).Halo(-2, 2), rm.Along(1)), nil, nil)},
		{"a sum read with a halo", "", summing(rm.Star(1), nil, nil)},
	} {
		var got string
		if found := collectiveNote.FindStringSubmatch(plan(t, ranks, c.program).Commands.String()); found != nil {
			got = found[1]
		}
		if got != c.want {
			t.Errorf("%s: found %q, want %q", c.name, got, c.want)
		}
		if off := plan(t, ranks, c.program, celerity.WithCollectives("off")).Commands.String(); collectiveNote.MatchString(off) {
			t.Errorf("%s: found a collective although they are off", c.name)
		}
	}
}

type readsColumn struct{ In buffer.Read1[int32] }

func (*readsColumn) Run(int, int) {}

func TestASmallAllGatherTakesLogarithmicallyManyMessages(t *testing.T) {
	for ranks := 12; ranks <= 17; ranks++ {
		g := plan(t, ranks, func(q *celerity.Queue) { celerity.AllGather(q, numbered(q, 1000, 4)) })
		if sends := len(find(g.Instructions, instrgraph.Send, "")); sends == 0 || sends > 5 {
			t.Errorf("one of %d ranks sends %d messages", ranks, sends)
		}
	}
}

// The buffers are large enough for messages that are neither packed nor whole.
func TestLargeCollectivesGiveTheRightValuesWithEveryAlgorithm(t *testing.T) {
	const rows, columns = 7, 50_001
	wantSum := make([]int32, columns)
	for j := range wantSum {
		wantSum[j] = int32(rows*(rows-1)/2<<16 + rows*j)
	}
	program := func(q *celerity.Queue) error {
		parts, scattered, whole := numbered(q, rows, columns), buffer.New1[int32](q, columns), buffer.New1[int32](q, columns)
		celerity.ReduceScatter(q, scattered, parts)
		celerity.AllReduce(q, whole, parts)
		celerity.AllGather(q, parts)
		for name, sum := range []buffer.Buffer1[int32]{scattered, whole} {
			if got, err := celerity.Fence(q, sum).Wait(); err != nil || !slices.Equal(got, wantSum) {
				return fmt.Errorf("sum %d is wrong, or: %v", name, err)
			}
		}
		got, err := celerity.Fence(q, parts).Wait()
		for i, v := range got {
			if v != int32(i/columns<<16+i%columns) {
				return fmt.Errorf("element %d of the parts is %d", i, v)
			}
		}
		return err
	}
	layouts := [][]int{{0, 0, 2, 2, 2}, {0, 0}, {0, 1, 0, 1, 0, 1, 6}}
	if testing.Short() { // as under the race detector
		layouts = layouts[:1]
	}
	for i, algorithm := range append([]collective.Algorithm{"auto", "off"}, collective.Algorithms...) {
		for _, nodes := range layouts {
			devices := 1 + (i+len(nodes))%2
			err := asGo(program, celerity.WithNodes(nodes), celerity.WithDevices(devices), celerity.WithCollectives(string(algorithm)),
				celerity.WithShuffledMessages(uint64(i)), celerity.WithSanityChecks(func(err error) { t.Error(err) }))
			if err != nil {
				t.Errorf("%s on the nodes %v with %d devices: %v", algorithm, nodes, devices, err)
			}
		}
	}
}

func TestAReduceScatterOfOneRowEachCopiesNothingAndAddsOnTheDevice(t *testing.T) {
	g := plan(t, 2, func(q *celerity.Queue) {
		celerity.ReduceScatter(q, buffer.New1[int32](q, 20_000), numbered(q, 2, 20_000))
	})
	for kind, want := range map[instrgraph.Kind]int{instrgraph.Send: 1, instrgraph.Receive: 1, instrgraph.Add: 1, instrgraph.Copy: 0, instrgraph.Fill: 0, instrgraph.Combine: 0} {
		if got := len(find(g.Instructions, kind, "")); got != want {
			t.Errorf("%d of %s, want %d, in\n%s", got, kind, want, g.Instructions)
		}
	}
}

func TestASumOfRowsNeedsMatchingLengths(t *testing.T) {
	err := asGo(func(q *celerity.Queue) error {
		celerity.AllReduce(q, buffer.New1[int32](q, 4).Named("total"), numbered(q, 2, 5))
		return nil
	})
	wantError(t, err, "AllReduce at collectives_test.go", "5 columns", "total", "4 elements")
}
