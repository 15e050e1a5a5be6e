package submit

import (
	"cmp"
	"fmt"

	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
)

// Prefer has later kernels on a buffer cut as one over its bounds with some options is. It
// submits no task. The user must have called Prefer's caller.
func (s *Stream) Prefer(b *storage.Buffer, opts *Options) {
	if !s.enter() {
		return
	}
	defer s.leave()
	var model *split.Split
	err := cmp.Or(opts.Err, s.checkUsable(b))
	if err == nil && opts.Given {
		model, err = s.splitter.split(b.Bounds, opts.Request)
	}
	if err != nil {
		s.Fail(fmt.Errorf("Prefer at %s: %w", s.sites.Caller(2), err))
		return
	}
	if c := s.splitter.chooser; c != nil && c.Prefer(b, model) {
		s.templates.forget()
	}
}
