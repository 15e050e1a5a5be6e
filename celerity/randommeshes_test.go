package celerity_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/test/meshoracle"
)

func TestRandomProgramsOnMeshesAgreeWithPlainLoops(t *testing.T) {
	count := max(programCount(12, 600), 3)
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		s, p := randomSetup(seed), meshoracle.Generate(seed)
		if len(s.Nodes)*s.Devices > 9 { // set-up takes a long time there
			s.Devices = 1
		}
		opts := s.options()
		if s.Record && len(s.Nodes) <= 3 {
			opts = append(opts, celerity.WithSanityChecks(func(err error) { t.Errorf("-seed %d: %v", seed, err) }))
		}
		abort, cancel := context.WithTimeoutCause(t.Context(), *patience, errors.New("the program hangs"))
		err := celerity.RunUntil(abort, p.Run, opts...)
		cancel()
		if err != nil {
			t.Fatal(fmt.Errorf("-seed %d -programs 1 with %+v: %w\n%s", seed, s, err, p))
		}
	}
}
