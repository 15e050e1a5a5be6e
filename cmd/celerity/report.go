package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/tool/report"
)

func reportCommand() *cobra.Command {
	var page string
	command := &cobra.Command{
		Use:   "report [-html FILE] TRACE",
		Short: "Say where a traced run's time went, and what to try next",
		Long: `Report explains a trace, which a program writes when CELERITY_TRACE names a file.
It prints where the time went, the critical path and what to try next. It also
writes them, with a timeline, as one HTML page that needs no other file.`,
		Example: "  CELERITY_TRACE=run.json mpirun -n 4 ./wavesim\n  celerity report run.json",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return explainFlagError(command, errors.New("give one trace"))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if page == "" {
				page = pageBeside(args[0])
			}
			return writeReport(command, args[0], page)
		},
	}
	command.Flags().StringVar(&page, "html", "", "write the page to `FILE` (default: the trace's name, ending in .html)")
	return command
}

func pageBeside(path string) string {
	path = strings.TrimSuffix(path, ".gz")
	if extension := filepath.Ext(path); extension == ".json" || extension == ".trace" {
		path = strings.TrimSuffix(path, extension)
	}
	return path + ".html"
}

func writeReport(command *cobra.Command, path, page string) error {
	if a, err := os.Stat(path); err == nil {
		if b, err := os.Stat(page); err == nil && os.SameFile(a, b) {
			return fmt.Errorf("the page would replace the trace %s; give -html another file", path)
		}
	}
	t, err := trace.ReadFile(path)
	if err != nil {
		return err
	}
	r, err := report.New(t)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	fmt.Fprint(command.OutOrStdout(), r.Text())
	html, err := r.HTML()
	if err != nil {
		return err
	}
	if err := atomicfile.Write(page, html); err != nil {
		return fmt.Errorf("%w; -html chooses another place for the page", err)
	}
	fmt.Fprintf(command.OutOrStdout(), "\nThe timeline is in %s\n", page)
	return nil
}
