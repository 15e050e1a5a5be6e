package submit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Route is what an exchange needs to know of its transfers.
type Route struct {
	Reads    mapping.Mapper // a mapping.PerDevice
	Writes   mapping.Mapper // a mapping.Routed
	From, To int            // the lengths of the two buffers
}

// Exchange submits a task that carries out a route's transfers, unless the route is invalid.
func (s *Stream) Exchange(site callsite.Site, dst, src *storage.Buffer, r Route, invalid error) {
	if !s.enter() {
		s.warnIfEnded()
		return
	}
	defer s.leave()
	const title = "Exchange"
	explain := func(err error) error {
		return (&task.Task{Kind: taskgraph.Collective, Site: site, Title: title}).Explain(err)
	}
	if err := errors.Join(invalid, s.checkUsable(dst), s.checkUsable(src)); err != nil {
		s.Fail(explain(err))
		return
	}
	accesses := []task.Access{{Buffer: src, Mapper: r.Reads, Mode: access.Read}, {Buffer: dst, Mapper: r.Writes, Mode: access.Overwrite}}
	call := collectiveCall{title, site, src.Slot, dst.Slot, r}
	tp, known := s.templates.collectives[call]
	if !known {
		t := &task.Task{Kind: taskgraph.Collective, Site: site, Title: title, Accesses: slices.Clone(accesses)}
		if err := s.checkExchange(t, r); err != nil {
			s.Fail(explain(err))
			return
		}
		tp.hash = t.Hash(0)
		// The route of a sort is seldom seen again, and may be large.
		if t.Novel = !s.templates.mayRecur(digest.Mix(tp.hash, uint64(site))); t.Novel {
			s.sendCollective(t, tp.hash)
			return
		}
		tp.tasks = task.NewTemplate(t)
		s.templates.makeRoom()
		s.templates.collectives[call], s.templates.bulk = tp, s.templates.bulk+t.Bulk()
	}
	s.sendFromTemplate(tp, accesses)
}

// checkExchange gives an exchange its split and its regions, or says why it cannot run.
func (s *Stream) checkExchange(t *task.Task, r Route) (err error) {
	src, dst := &t.Accesses[0], &t.Accesses[1]
	if from, to := src.Buffer.Bounds.Len(0), dst.Buffer.Bounds.Len(0); from != r.From || to != r.To {
		return fmt.Errorf("its route leads from %d elements to %d, but %s has %d and %s has %d", r.From, r.To, src.Buffer, from, dst.Buffer, to)
	}
	t.Split, err = s.splitter.split(grid.Size(s.Topology.Devices()), split.Request{Shares: r.Reads.(mapping.PerDevice).Items})
	if err != nil {
		return err
	}
	t.ResolveRegions()
	if both := src.Region.Intersect(dst.Region); src.Buffer == dst.Buffer && !both.Empty() {
		return fmt.Errorf("it both reads and writes %s of %s", both, src.Buffer)
	}
	return nil
}

// withCuts returns a task's request with the cuts that its mappers dictate, if any do.
func withCuts(t *task.Task, tt *taskType, request split.Request) (split.Request, error) {
	for i := range tt.Fields {
		m, dictates := mapping.AsPerDevice(tt.Accessor(t.Args, i).Mapper)
		switch {
		case !dictates:
		case request.Shares != mapping.Cuts{} && (request.Shares != m.Items || request.Active != m.Active):
			return request, fmt.Errorf("field %s gives the devices other shares of the items than an earlier field does", tt.Fields[i].Path)
		default:
			request.Shares, request.Active = m.Items, m.Active
		}
	}
	return request, nil
}
