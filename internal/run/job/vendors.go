package job

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/mpi"
	"github.com/celerity-go/celerity/internal/transport/nccl"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// wantedVendors returns the candidates of a library that the dispatcher may
// choose. No other is opened: NCCL takes seconds to connect.
func (j *Job) wantedVendors(library offload.Library) (wanted []offload.Candidate) {
	for _, v := range offload.Candidates {
		learned := func(c collective.Classifier) bool { return slices.Contains(c.Classes, v.Name) }
		if v.Library == library && (j.Collectives == string(v.Name) || j.Collectives == "auto" && j.Model != nil && slices.ContainsFunc(j.Model.Classifiers, learned)) {
			wanted = append(wanted, v)
		}
	}
	return wanted
}

// An absence says, in the same words on every rank, why a library cannot be used.
type absence struct{ error }

// openVendors adds the wanted vendors' collectives to a transport, and returns
// the candidates that every rank has. opened is the rank's first transport, and net is
// that or one built on it. The result replaces net even after an error, and is the one
// that the executor must get.
func (j *Job) openVendors(opened, net transport.Transport, topology *machine.Topology, backend device.Backend) (_ transport.Transport, available []collective.Algorithm, _ error) {
	o := opener{net: net, opened: opened, backend: backend}
	for rank := range topology.Ranks() {
		o.nodes = append(o.nodes, topology.Node(rank))
	}
	for library, open := range [...]func([]offload.Scope) error{offload.MPI: o.openMPI, offload.NCCL: o.openNCCL} {
		wanted := j.wantedVendors(offload.Library(library))
		if wanted == nil {
			continue
		}
		if o.link == nil {
			link, err := offload.NewLink(net, o.nodes)
			if err != nil {
				return net, nil, err
			}
			net, o.link = link, link
		}
		err := open(o.scopes(wanted))
		if why, absent := errors.AsType[absence](err); absent && j.Collectives != "auto" {
			return net, nil, fmt.Errorf("%sCOLLECTIVES=%s: %s cannot be used: %w", settings.Prefix, j.Collectives, offload.Library(library), why.error)
		} else if absent {
			if net.Info().Rank == 0 {
				j.logger(0).Warn("the dispatcher's model names a library that cannot be used, so the formula stands in", "library", offload.Library(library), "reason", why.error)
			}
			continue
		} else if err != nil {
			return net, nil, err
		}
		for _, v := range wanted {
			available = append(available, v.Name)
		}
	}
	return net, available, nil
}

type opener struct {
	net, opened transport.Transport
	link        *offload.Link
	backend     device.Backend
	nodes       []int // the node of each rank
}

// scopes returns the scopes that some candidates use on any rank.
func (o *opener) scopes(wanted []offload.Candidate) (scopes []offload.Scope) {
	nodes := len(slices.Compact(slices.Sorted(slices.Values(o.nodes))))
	if nodes > 1 && slices.ContainsFunc(wanted, func(v offload.Candidate) bool { return !v.TwoLevel }) {
		scopes = append(scopes, offload.Job)
	}
	if nodes < len(o.nodes) {
		scopes = append(scopes, offload.Node)
	}
	return scopes
}

// agree returns every rank's value, by rank. If any rank has a problem, all ranks get the
// same absence instead.
func agree[T any](net transport.Transport, mine T, problem error) ([]T, error) {
	type word struct {
		Value   T
		Problem string
	}
	w := word{Value: mine}
	if problem != nil {
		w.Problem = problem.Error()
	}
	all, err := exchange(net, w)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, w := range all {
		values[rank] = w.Value
		switch {
		case w.Problem == "":
		case slices.ContainsFunc(all, func(other word) bool { return other.Problem != w.Problem }):
			return nil, absence{fmt.Errorf("on rank %d, %s", rank, w.Problem)}
		default:
			return nil, absence{errors.New(w.Problem)}
		}
	}
	return values, nil
}

func (o *opener) openMPI(scopes []offload.Scope) error {
	if err := mpi.HasCollectives(o.opened); err != nil {
		return absence{err}
	}
	// Splitting a communicator blocks, so no rank may have failed by then.
	if _, err := exchange(o.net, true); err != nil {
		return err
	}
	for _, scope := range scopes {
		c, err := mpi.Collectives(o.opened, o.link.Members(scope)[0])
		if err != nil {
			return err
		}
		o.link.Add(offload.MPI, scope, c)
	}
	return nil
}

func (o *opener) openNCCL(scopes []offload.Scope) error {
	library, problem := nccl.Load(o.backend)
	_, err := agree(o.net, true, problem)
	joined := make([]*nccl.Communicator, len(scopes))
	for i := 0; i < len(scopes) && err == nil; i++ {
		joined[i], err = o.join(library, o.link.Members(scopes[i]))
	}
	for i, c := range joined {
		if c != nil && err == nil {
			o.link.Add(offload.NCCL, scopes[i], c)
		} else if c != nil {
			_ = c.Close(offload.Posting{}, err) // the error of joining says more than that of closing
		}
	}
	return err
}

// joinPatience is how long a rank waits for NCCL to connect before it asks whether another
// rank has failed to.
const joinPatience = 100 * time.Millisecond

// join connects each rank to the other members of its scope, if it has any.
func (o *opener) join(library *nccl.Library, members []int) (c *nccl.Communicator, err error) {
	var id []byte
	var problem error
	member := slices.Index(members, o.net.Info().Rank)
	if member == 0 && len(members) > 1 {
		var made nccl.ID
		made, problem = library.NewID()
		id = made[:]
	}
	ids, err := agree(o.net, id, problem)
	if err != nil {
		return nil, err
	}
	ready := len(members) == 1
	if !ready {
		c, problem = library.Join(nccl.ID(ids[members[0]]), member, len(members))
	}
	for {
		for start := time.Now(); problem == nil && !ready && time.Since(start) < joinPatience; time.Sleep(200 * time.Microsecond) {
			ready, problem = c.Done()
		}
		if all, err := agree(o.net, ready, problem); err != nil || !slices.Contains(all, false) {
			return c, err
		}
	}
}
