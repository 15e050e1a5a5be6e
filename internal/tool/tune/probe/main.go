// Probe is the program behind `celerity tune`. It takes a tune.Order as JSON, and
// prints the tune.Timings.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/tool/tune"
)

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		celerity.Exit(1)
	}
	celerity.Exit(0)
}

func run(ctx context.Context) (err error) {
	var order tune.Order
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &order) != nil {
		return errors.New("run this through `celerity tune`")
	}
	var timings []tune.Timing
	if order.Machine != nil {
		timings, err = simulate(ctx, &order)
	} else {
		timings, err = measure(ctx, &order)
	}
	if err != nil || timings == nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(timings)
}
