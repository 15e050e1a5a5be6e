// Package study runs a program under the simulator, once for each size of job,
// and writes what it predicts.
package study

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/tool/process"
	"github.com/celerity-go/celerity/internal/tool/scaling"
)

// A Plan says what to simulate.
type Plan struct {
	simulator.Request // but for its Devices
	Counts            []int
	Command           []string
	Weak              bool
	// Settings, such as "CELERITY_OVERLAP=off", hold for every series.
	Settings []string
	// Variants are the further settings of each series after the first.
	Variants [][]string
	Title    string
	// Traced has each point write its timeline.
	Traced bool
}

// A Point is one prediction.
type Point struct {
	Series, Devices int
	Command         string
	*simulator.Result
}

// SeriesName says what is special about a series.
func (p *Plan) SeriesName(series int) string {
	if series == 0 {
		return filepath.Base(p.Command[0])
	}
	return strings.ReplaceAll(strings.Join(p.Variants[series-1], " "), "CELERITY_", "")
}

// Run simulates every point, and brings the files in dir up to date after each.
// A point that fails, as when the data does not fit, does not stop the others.
func (p *Plan) Run(ctx context.Context, dir string, progress func(Point)) (points []Point, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	var failures []failure
	for series := range 1 + len(p.Variants) {
		for _, devices := range p.Counts {
			point, err := p.simulate(ctx, dir, series, devices)
			if ctx.Err() != nil {
				return points, context.Cause(ctx)
			} else if err != nil {
				failures = note(failures, err, fmt.Sprintf("%d (%s)", devices, p.SeriesName(series)))
				continue
			}
			points = append(points, point)
			progress(point)
			if err := p.write(dir, points); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range failures {
		err = errors.Join(err, fmt.Errorf("no prediction on %s: %s", strings.Join(f.points, ", "), f.text))
	}
	return points, err
}

type failure struct {
	text   string
	points []string
}

func note(failures []failure, err error, point string) []failure {
	i := slices.IndexFunc(failures, func(f failure) bool { return f.text == err.Error() })
	if i < 0 {
		return append(failures, failure{err.Error(), []string{point}})
	}
	failures[i].points = append(failures[i].points, point)
	return failures
}

func (p *Plan) simulate(ctx context.Context, dir string, series, devices int) (point Point, err error) {
	command, settings := p.Command, slices.Clone(p.Settings)
	if series > 0 {
		settings = append(settings, p.Variants[series-1]...)
	}
	if p.Weak {
		command, err = scaling.Expand(command, devices)
		if err != nil {
			return point, err
		}
	}
	point = Point{Series: series, Devices: devices, Command: strings.TrimSpace(strings.Join(settings, " ") + " " + process.Join(command...))}
	if p.Traced {
		name := fmt.Sprintf("simulated-%d.json", devices)
		if series > 0 {
			name = fmt.Sprintf("simulated-%d-with-%d.json", devices, series)
		}
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return point, err
		}
		settings = append(settings, "CELERITY_TRACE="+path)
	}
	request := p.Request
	request.Devices = devices
	point.Result, err = Predict(ctx, &request, settings, command)
	return point, err
}

// Predict runs a program once, with further settings, and returns its answer to
// the request. What the program prints is dropped: its clock is not the simulated one.
func Predict(ctx context.Context, request *simulator.Request, settings, command []string) (*simulator.Result, error) {
	dir, err := os.MkdirTemp("", "celerity-simulate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "request.json")
	if err := request.WriteFile(path); err != nil {
		return nil, err
	}
	var messages bytes.Buffer
	program := exec.CommandContext(ctx, command[0], command[1:]...)
	// These may be left over from real runs, whose files must not be overwritten.
	program.Env = slices.Concat(os.Environ(), []string{"CELERITY_TRACE=", "CELERITY_RECORD=", "CELERITY_SIMULATE=" + path}, settings)
	program.Stderr = &messages
	failed := program.Run()
	answer, err := simulator.ReadRequest(path)
	switch {
	case err == nil && answer.Failure != "":
		return nil, errors.New(answer.Failure)
	case failed != nil:
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", command[0], failed, &messages)))
	case err != nil || answer.Result == nil:
		return nil, cmp.Or(err, fmt.Errorf("%s ended without calling celerity.Run or celerity.Main, or it was built with a Celerity that cannot simulate", command[0]))
	}
	return answer.Result, nil
}
