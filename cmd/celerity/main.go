// Celerity is the tool that goes with the Celerity runtime.
//
// Usage:
//
//	celerity gen [-check] [packages]
//
// Gen compiles the kernels of the packages, by default the one in the current
// directory, to vectorised C and to GPU source. See docs/kernels.md.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/celerity-go/celerity/internal/compiler/gen"
	"github.com/celerity-go/celerity/internal/compiler/load"
)

func main() {
	root := &cobra.Command{
		Use: "celerity", Short: "Tools for programs that use the Celerity runtime",
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(genCommand())
	root.SetArgs(withDoubleDashes(os.Args[1:]))
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withDoubleDashes lets flags be spelt with one dash, as the go command's are.
func withDoubleDashes(args []string) []string {
	spelt := []string{}
	for _, arg := range args {
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			arg = "-" + arg
		}
		spelt = append(spelt, arg)
	}
	return spelt
}

func genCommand() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use:   "gen [-check] [packages]",
		Short: "Compile kernels to vectorised C and GPU source",
		Long: `Gen compiles each struct marked //celerity:kernel in the packages, by default the
one in the current directory, and writes files named celerity_gen* beside it.
Commit them, and run gen again after changing a kernel or anything that it uses.`,
		RunE: func(_ *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			files, err := gen.Generate("", patterns...)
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
	return command
}
