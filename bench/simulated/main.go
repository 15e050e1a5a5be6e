// Simulated makes the tables and the pictures of docs/simulator.md. Run it in the
// root of the module.
//
//	go run ./bench/simulated validate    # needs Open MPI, root and iproute2
//	go run ./bench/simulated pictures
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/celerity-go/celerity/internal/tool/process"
)

var (
	runs = flag.Int("runs", 5, "real runs for each line of the validation")
	wrap = flag.String("wrap", "", "a `COMMAND`, such as \"nice -n -20\", to put before each measurement")
	keep = flag.String("keep", "", "keep the programs, machine files and tables in `DIR`")
	only = flag.String("only", "", "take only this `PROGRAM`")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "simulated:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	do := map[string]func(context.Context, string) error{"validate": validate, "pictures": pictures}[flag.Arg(0)]
	if do == nil || flag.NArg() != 1 || *runs < 1 {
		return errors.New("usage: go run ./bench/simulated [flags] validate|pictures")
	}
	dir := *keep
	if dir == "" {
		dir, err = os.MkdirTemp("", "simulated")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	build := []string{"go", "build", "-o", dir + "/", "./examples/wavesim", "./examples/nbody", "./examples/rsim"}
	if flag.Arg(0) == "validate" {
		build = append(build, "./cmd/celerity")
	}
	if err := execute(ctx, []string{"GOFLAGS=" + os.Getenv("GOFLAGS") + " -tags=mpi"}, build...); err != nil {
		return err
	}
	return do(ctx, dir)
}

// commandOf returns the words of a line, with the path of its program.
func commandOf(dir, line string) []string {
	words := strings.Fields(line)
	words[0] = filepath.Join(dir, words[0])
	return words
}

func wanted(line string) bool { return *only == "" || strings.Fields(line)[0] == *only }

func execute(ctx context.Context, env []string, words ...string) error {
	command := process.Command(ctx, words...)
	command.Env = append(os.Environ(), env...)
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, bytes.TrimSpace(out))
	}
	return nil
}
