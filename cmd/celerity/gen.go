package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/compiler/gen"
	"github.com/celerity-go/celerity/internal/compiler/load"
)

func genCommand() *cobra.Command {
	var check, explain bool
	command := &cobra.Command{
		Use:   "gen [-check] [-explain] [packages]",
		Short: "Compile kernels to vectorised C and GPU source",
		Long: `Gen compiles each struct marked //celerity:kernel in the packages, by default the
one in the current directory, and writes files named celerity_gen* beside it.
Commit them, and run gen again after changing a kernel or anything that it uses.`,
		RunE: func(command *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			explanation := io.Discard
			if explain {
				explanation = command.OutOrStdout()
			}
			files, err := gen.Explain(explanation, "", patterns...)
			if err != nil {
				return err
			}
			if !check {
				return files.Write()
			}
			for _, path := range files.Outdated() {
				err = errors.Join(err, fmt.Errorf("%s is out of date: run `go generate`", load.ShortPath(path)))
			}
			return err
		},
	}
	command.Flags().BoolVar(&check, "check", false, "write nothing, and fail if a generated file is out of date")
	command.Flags().BoolVar(&explain, "explain", false, "say how each kernel was compiled, and what would be faster")
	return command
}
