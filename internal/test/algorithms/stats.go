package algorithms

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/celerity-go/celerity/celerity"
)

// Stats is what the tests need of a rank's statistics.
type Stats struct {
	Tasks, Replayed int
	Moves           int // of cuts
	BytesSent       int `json:"bytes_sent"`
	PeakBytes       int `json:"peak_bytes"`
}

// Measure runs a program, and returns the statistics of its ranks. Dir takes their file.
func Measure(dir string, program func(*celerity.Queue) error, options ...celerity.Option) (all []Stats, err error) {
	path := filepath.Join(dir, "stats.json")
	if err := celerity.Run(context.Background(), program, append(options, celerity.WithStats(path))...); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &all)
	return all, err
}
