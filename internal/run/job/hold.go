package job

import (
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/taskgraph"
)

// maxHeld is the most tasks that wait for their splits to be settled.
const maxHeld = 64

// held are the requests that have not reached the scheduler since Hold.
type held struct {
	settle   func() // nil unless holding
	requests []scheduler.Request
	tasks    int
	votes    int // that have overtaken them
}

// Hold keeps kernels and new buffers from the scheduler until any other task
// comes, there are many, or Stopping has voted a few times. It then calls settle,
// which may still change their splits. That is at the same point on every rank.
func (r *Rank) Hold(settle func()) { r.held.settle = settle }

// holds keeps a request, or else lets go of those that must come before it.
func (r *Rank) holds(req scheduler.Request) bool {
	h := &r.held
	if req.Vote != nil { // the program may wait for it
		if h.votes++; h.votes <= scheduler.EarlyVotes {
			req.Vote.Early = true
			return false
		}
	}
	if req.Task != nil {
		h.tasks++
	}
	if t := req.Task; t == nil && req.Vote == nil || t != nil && h.tasks < maxHeld && (t.Kind == taskgraph.Kernel || t.Kind == taskgraph.Create) {
		h.requests = append(h.requests, req)
		return true
	}
	h.settle()
	earlier := h.requests
	*h = held{}
	for _, req := range earlier {
		r.request(req)
	}
	return false
}
