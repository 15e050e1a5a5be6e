package oracle

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

type submitter struct {
	q       *celerity.Queue
	fields  [fieldSlots]buffer.Buffer3[uint64]
	scalars [scalarSlots]buffer.Scalar[uint64]
	waits   []func() ([]uint64, error)
}

// Submit runs a program on the runtime, through the public API.
func (p *Program) Submit(q *celerity.Queue) (Results, error) {
	s := submitter{q: q}
	for slot, v := range firstScalars {
		s.scalars[slot] = buffer.FromValue(q, v)
	}
	for salt, o := range p.steps() {
		switch o.Kind {
		case opRenew:
			s.renew(salt, o, p.shapes[o.Out.Slot])
		case opSwap:
			s.fields[o.Out.Slot], s.fields[o.Other] = s.fields[o.Other], s.fields[o.Out.Slot]
		case opFence:
			future := celerity.FenceBox(q, s.fields[o.Out.Slot], o.Range)
			if s.waits = append(s.waits, future.Wait); o.Mode == 1 {
				_, _ = future.Wait() // it is asked again at the end
			}
		case opValue:
			future := celerity.FenceValue(q, s.scalars[o.Scalar])
			s.waits = append(s.waits, func() ([]uint64, error) {
				v, err := future.Wait()
				return []uint64{v}, err
			})
		case opBarrier:
			_ = q.Barrier() // a failure shows in the last fences
		case opFlush:
			q.Flush()
			q.Stopping()
		case opStore, opHost, opUpdate, opScatter, opFold:
			s.task(salt, o)
		}
	}
	results := make(Results, len(s.waits))
	for i, wait := range s.waits {
		var err error
		if results[i], err = wait(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *submitter) renew(salt uint64, o op, n [3]int) {
	f := &s.fields[o.Out.Slot]
	f.Free()
	switch o.Mode % renewKinds {
	case renewFromData:
		*f = buffer.From3(s.q, initial(salt, n), n[0], n[1], n[2])
	case renewZeros:
		*f = buffer.Zeros3[uint64](s.q, n[0], n[1], n[2])
	case renewSparse:
		*f = buffer.New3[uint64](s.q, n[0], n[1], n[2])
		s.task(salt, firstStore(o.Out.Slot, n))
	}
}

func (s *submitter) task(salt uint64, o op) {
	in := inputs{Scalar: s.scalars[o.Scalar].Read(), Salt: salt}
	for i, from := range o.In {
		in.Fields[i] = input{s.fields[from.Slot].Read(from.Pattern.mapper()), from.Pattern}
	}
	opts := s.options(o)
	if o.Kind == opFold {
		celerity.For3(s.q, o.Range, fold{in, target(s.scalars[o.Out.Slot], o.Mode&accumulateSum), target(s.scalars[o.Other], o.Mode&accumulateMax)}, opts...)
		return
	}
	to, p := s.fields[o.Out.Slot], o.Out.Pattern
	write, add := to.Write, to.Reduce
	if o.Mode == storeOverwrite {
		write = to.Overwrite
	}
	if o.Mode&accumulateSum != 0 {
		add = to.Accumulate
	}
	switch o.Kind {
	case opStore:
		celerity.For3(s.q, o.Range, store{in, write(p.mapper()), p, o.Mode == storeSparse}, opts...)
	case opHost:
		celerity.HostFor(s.q, o.Range, hostStore{store{in, write(p.mapper()), p, o.Mode == storeSparse}}, opts...)
	case opUpdate:
		celerity.For3(s.q, o.Range, update{in, to.ReadWrite(p.mapper()), p}, opts...)
	case opScatter:
		celerity.For3(s.q, o.Range, scatter{in, add(p.mapper()), p}, opts...)
	}
}

func target(s buffer.Scalar[uint64], accumulate int) buffer.Target[uint64] {
	if accumulate != 0 {
		return s.Accumulate()
	}
	return s.Reduce()
}

func (s *submitter) options(o op) (opts []celerity.TaskOption) {
	h := o.Hints
	if h.Split2D {
		opts = append(opts, celerity.Split2D())
	}
	if h.Multiple[0] > 0 {
		opts = append(opts, celerity.Multiple(h.Multiple[:]...))
	}
	if o.Kind == opHost {
		return append(opts, celerity.Lane(h.Lane))
	}
	if h.Oversubscribe > 0 {
		opts = append(opts, celerity.Oversubscribe(h.Oversubscribe))
	}
	if h.Placed > 0 {
		opts = append(opts, placement(h.Placed, s.q.Ranks()*s.q.Devices()))
	}
	return append(opts, celerity.Stride(o.Step[:]...))
}

// placement derives a mesh, or a slice of one, from a number.
func placement(n, devices int) celerity.TaskOption {
	rows := 1 + n%devices
	columns := devices / rows
	mesh := celerity.NewMesh(rows, columns)
	switch n / 16 % 4 {
	case 0:
		return celerity.Place(mesh, 1, 0)
	case 1:
		return celerity.Place(mesh.At(0, n%rows), 1)
	case 2:
		return celerity.Place(mesh.At(1, n%columns), celerity.Uncut, 0)
	}
	return celerity.Place(mesh, 0, celerity.Uncut, 1)
}

type hostStore struct{ kernel store }

func (t *hostStore) Run(h *celerity.Host) error {
	for item := range items(h.Chunk(), [3]int{1, 1, 1}) {
		t.kernel.Run(item[0], item[1], item[2])
	}
	return nil
}
