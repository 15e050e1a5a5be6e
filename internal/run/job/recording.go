package job

import (
	"fmt"
	"os"

	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/run/settings"
)

// recording calls run, and records its fences if this process has rank 0.
func (j *Job) recording(hasRankZero bool, run func() error) (err error) {
	if j.Record == "" || !hasRankZero {
		return run()
	}
	j.recorder, err = recording.Create(j.Record)
	if err != nil {
		j.Fail(recordError(err)) // the run passes it on to the other ranks
		return run()
	}
	defer j.recorder.Discard()
	if err := run(); err != nil {
		return err
	}
	return recordError(j.recorder.Commit(arguments()))
}

func arguments() string { return fmt.Sprintf("%q", os.Args[1:]) }

func recordError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%sRECORD: %w", settings.Prefix, err)
}
