package meshoracle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/mesh"
)

// A run carries out a program on one rank, and beside that with plain loops.
type run struct {
	*Program
	q        *celerity.Queue
	sets     []*mesh.Set
	fixed    map[*randomMap]*mesh.Map
	weighted map[*randomMap]*mesh.Weighted[float64]
	lists    map[*randomMap]*mesh.Lists
	fields   [][fieldCount]mesh.Field[float64]
	total    buffer.Scalar[float64]

	want      [][fieldCount][]float64
	wantTotal float64
}

// Run runs the program, and returns an error if any value differs from that of plain loops.
func (p *Program) Run(q *celerity.Queue) error {
	r := &run{
		Program: p, q: q, total: buffer.FromValue(q, 0.0),
		fixed: map[*randomMap]*mesh.Map{}, weighted: map[*randomMap]*mesh.Weighted[float64]{}, lists: map[*randomMap]*mesh.Lists{},
		fields: make([][fieldCount]mesh.Field[float64], len(p.sizes)), want: make([][fieldCount][]float64, len(p.sizes)),
	}
	if err := r.partition(); err != nil {
		return err
	}
	for set, n := range p.sizes {
		for f := range fieldCount {
			r.want[set][f], r.fields[set][f] = make([]float64, n), mesh.NewField[float64](q, r.sets[set])
			for i := 0; f > 0 && i < n; i++ {
				r.want[set][f][i] = float64(i+f) / 13
			}
			if f > 0 {
				r.fields[set][f].Import(q, buffer.From1(q, r.want[set][f]))
			}
		}
	}
	for _, o := range slices.Repeat(p.ops, p.turns) {
		x := p.operands(o)
		r.submit(o, x)
		r.loop(o, x)
		if o.Kind == opCompare {
			if err := r.compare(x[0].set, x[0].field); err != nil {
				return err
			}
		}
	}
	total, err := celerity.FenceValue(q, r.total).Wait()
	if err == nil && total != r.wantTotal {
		err = fmt.Errorf("the total is %v, and should be %v", total, r.wantTotal)
	}
	for i := range len(p.sizes) * fieldCount {
		err = cmp.Or(err, r.compare(i/fieldCount, i%fieldCount))
	}
	return err
}

func (r *run) partition() error {
	q := r.q
	for i, n := range r.sizes {
		r.sets = append(r.sets, mesh.NewSet(q, fmt.Sprint("set ", i), n))
	}
	var all []mesh.Any
	for from, set := range r.sets {
		all = append(all, set)
		for kind := range mapKinds {
			m := &r.maps[from][kind]
			if !r.uses(m) {
				continue
			}
			starts, targets := []int32{0}, slices.Concat(m.rows...)
			for i, row := range m.rows {
				starts = append(starts, starts[i]+int32(len(row)))
			}
			switch to := r.sets[m.to]; kind {
			case listedMap:
				r.lists[m] = mesh.NewLists(set, to, buffer.From1(q, starts), buffer.From1(q, targets))
				all = append(all, r.lists[m])
			case weightedMap:
				r.weighted[m] = mesh.NewWeighted(set, to, buffer.From1(q, starts), buffer.From1(q, targets), buffer.From1(q, slices.Concat(m.weights...)))
				r.lists[m], all = &r.weighted[m].Lists, append(all, r.weighted[m])
			default:
				r.fixed[m] = mesh.NewMap(set, to, mesh.Tabulate2(q, len(m.rows), m.width, func(i int, row []int) { copy(row, m.rows[i]) }))
				all = append(all, r.fixed[m])
			}
		}
	}
	by := mesh.ByGraph()
	if r.method == 1 {
		by = mesh.ByParts(r.sets[0], buffer.From1(q, r.parts))
	} else if r.method == 2 {
		by = mesh.ByCoordinates(r.sets[0], mesh.Tabulate1(q, r.sizes[0], func(i int) [2]float32 { return [2]float32{1, float32(r.parts[i])} }))
	}
	return mesh.Partition(q, by, all...)
}

func (r *run) submit(o op, x []operand) {
	q, set := r.q, r.sets[o.Set]
	field := func(i int) mesh.Field[float64] { return r.fields[x[i].set][x[i].field] }
	target := func(i int) mesh.Target[float64] {
		m := r.fixed[x[i].through]
		return either(o.Accumulate[0], field(i).Accumulate(m), field(i).Reduce(m))
	}
	switch o.Kind {
	case opStir:
		mesh.For(q, set, stir{field(0).Read(), field(1).ReadWrite(), r.total.Read()})
	case opPull:
		mesh.For(q, set, pull{
			field(0).Gather(r.fixed[x[0].through]), field(1).GatherList(r.lists[x[1].through]), r.weighted[x[2].through].Times(field(2)),
			field(3).Write(), r.total.Reduce(),
		})
	case opPush:
		mesh.For(q, set, push{field(0).ReadWrite(), field(1).Gather(r.fixed[x[1].through]), target(2), r.total.Reduce()})
	case opSpray:
		lists := r.lists[x[2].through]
		mesh.For(q, set, spray{field(0).GatherList(r.lists[x[0].through]), target(1), either(o.Accumulate[1], field(2).AccumulateList(lists), field(2).ReduceList(lists))})
	case opCopy:
		between := buffer.New1[float64](q, set.Len())
		field(0).Export(q, between)
		field(1).Import(q, between)
		between.Free()
	}
}

// loop does what submit does, element by element.
func (r *run) loop(o op, x []operand) {
	field := func(i int) []float64 { return r.want[x[i].set][x[i].field] }
	gather := func(sum float64, i, e, salt int) float64 {
		for j, target := range x[i].through.rows[e] {
			sum += term(field(i)[target], j+salt)
		}
		return sum
	}
	for n, i := range [opKinds][]int{opPush: {2}, opSpray: {1, 2}}[o.Kind] {
		if !o.Accumulate[n] {
			clear(field(i))
		}
	}
	var total reduce.Accumulator
	for e := range r.sizes[o.Set] {
		switch o.Kind {
		case opStir:
			field(1)[e] = term(field(0)[e]+field(1)[e]/3+r.wantTotal/7, e)
		case opPull:
			sum := 0.0
			for j, target := range x[2].through.rows[e] {
				sum += float64(x[2].through.weights[e][j] * field(2)[target])
			}
			sum = gather(gather(sum, 0, e, 0), 1, e, 1)
			total.Add(sum)
			field(3)[e] = either(e%5 != 0, sum, field(3)[e])
		case opPush:
			v := gather(field(0)[e], 1, e, 0)
			for j, target := range x[2].through.rows[e] {
				if (e+j)%7 != 0 {
					field(2)[target] += term(v, e+j)
				}
			}
			field(0)[e] = v / 3
			total.Add(v)
		case opSpray:
			v := gather(float64(e)/7, 0, e, 0)
			for i := 1; i <= 2; i++ {
				for j, target := range x[i].through.rows[e] {
					field(i)[target] += term(v, i*j) + term(v, i*j+1)
				}
			}
		case opCopy:
			field(1)[e] = field(0)[e]
		}
	}
	if o.Kind == opPull || o.Kind == opPush {
		r.wantTotal = reduce.Round[float64](&total)
	}
}

func (r *run) compare(set, f int) error {
	got, err := celerity.Fence(r.q, r.fields[set][f]).Wait()
	for i := 0; err == nil && i < len(got); i++ {
		if want := r.want[set][f][i]; math.Float64bits(got[i]) != math.Float64bits(want) {
			err = fmt.Errorf("element %d of field %d of set %d is %v, and should be %v", i, f, set, got[i], want)
		}
	}
	return err
}
