// Probe is the program behind `celerity calibrate`, which builds it with the
// build tags of the machine: the tool itself has neither MPI nor a GPU backend.
// It launches itself to measure, and prints the machine file.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/machinefile"
	"github.com/celerity-go/celerity/internal/tool/calibrate"
	"github.com/celerity-go/celerity/internal/tool/calibrate/plan"
)

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("run this through `celerity calibrate`")
	if len(os.Args) == 3 && os.Args[1] == calibrate.ServeFlag {
		err = calibrate.Serve(ctx, os.Args[2], os.Stdout)
	} else if len(os.Args) == 2 {
		err = direct(ctx, os.Args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		celerity.Exit(1)
	}
	celerity.Exit(0)
}

func direct(ctx context.Context, planText string) error {
	var p plan.Plan
	if err := json.Unmarshal([]byte(planText), &p); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	c := calibrate.Calibration{
		Bench: &calibrate.Launcher{Program: self, Local: p.Launcher, Network: p.NetworkLauncher}, Devices: p.Devices, NICs: p.NICs, From: p.From,
		Progress: func(doing string) { fmt.Fprintf(os.Stderr, "Measuring %s.\n", doing) },
	}
	m, sources, err := c.Run(ctx, p.Name)
	if err != nil {
		return err
	}
	comment := fmt.Sprintf("Written by `celerity calibrate` on %s, with %d cores (%s, %s).", time.Now().Format(time.DateOnly), runtime.NumCPU(), runtime.GOARCH, runtime.Version())
	if m.OnCPU() {
		comment += fmt.Sprintf("\nA device is a rank with CELERITY_THREADS=%d.", max(runtime.NumCPU()/m.Node.Devices, 1))
	}
	if p.From != nil {
		comment += fmt.Sprintf("\nFigures without a source are those of the machine %s.", p.From.Name)
	}
	text, err := machinefile.Format(m, comment, sources)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
