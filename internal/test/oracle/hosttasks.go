package oracle

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
)

// asGo is a body as a host task or a library task.
type asGo[R, W any, PR getter[R], PW putter[W]] struct {
	Body    body[R, W, PR, PW]
	Dense   bool
	Meeting *meeting // of a collective task
}

func submitAsGo[R, W any, PR getter[R], PW putter[W]](c *call, b body[R, W, PR, PW]) {
	t := asGo[R, W, PR, PW]{Body: b}
	switch c.On {
	case onHost:
		celerity.HostFor(c.q, c.rng, t, c.options...)
	case onCollective:
		t.Meeting = c.meeting
		celerity.HostCollective(c.q, c.rng, t, c.options...)
	case onLibrary:
		t.Dense = c.Hints.Dense
		celerity.Library(c.q, c.rng, t, c.options...)
	}
}

func (t *asGo[R, W, PR, PW]) Run(h *celerity.Host) error {
	if t.Meeting != nil {
		if err := t.Meeting.attend(h); err != nil {
			return err
		}
	}
	for item := range items(h.Chunk(), everyItem) {
		t.Body.run(h.Chunk().Dims(), item)
	}
	return nil
}

func (t *asGo[R, W, PR, PW]) RunHost(h *celerity.Host) error {
	if t.Dense {
		for _, accessor := range []any{&t.Body.From[0], &t.Body.From[1], &t.Body.To} {
			if err := checkDense(accessor.(interface{ Memory() buffer.Memory }).Memory()); err != nil {
				return err
			}
		}
	}
	return t.Run(h)
}

func (*asGo[R, W, PR, PW]) RunDevice(*celerity.Device) error {
	return errors.New("the library task has no device code")
}

func checkDense(m buffer.Memory) error {
	for a, stride := m.Box.Dims()-1, 1; a >= 0 && !m.Box.Empty(); a-- {
		if m.Box.Len(a) > 1 && m.Stride(a) != stride {
			return fmt.Errorf("the dense box %s has the stride %d on axis %d", m.Box, m.Stride(a), a)
		}
		stride *= m.Box.Len(a)
	}
	return nil
}

// A meeting stands for a call of MPI_Barrier in a collective host task: it ends
// only if every rank is in the task at the same time.
type meeting struct {
	arrived  atomic.Int32
	complete chan struct{}
}

func (m *meeting) attend(h *celerity.Host) error {
	if _, ok := h.Communicator(); ok { // the other ranks are in other processes
		return nil
	}
	if int(m.arrived.Add(1)) == h.Ranks() {
		close(m.complete)
	}
	select {
	case <-m.complete:
		return nil
	case <-h.Context().Done():
		return context.Cause(h.Context())
	}
}
