package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"

	"github.com/kballard/go-shellquote"

	"github.com/celerity-go/celerity/internal/tool/scaling/measure"
)

// launcherFlag returns the command that -launcher stands for, or nil for "none".
func launcherFlag(value string) ([]string, error) {
	if value == "none" {
		return nil, nil
	}
	words, err := launcherWords(cmp.Or(value, measure.DefaultLauncher(false)))
	if err != nil {
		return nil, fmt.Errorf("-launcher: %w; without MPI, give -launcher none", err)
	}
	return words, nil
}

func launcherWords(command string) ([]string, error) {
	words, err := shellquote.Split(command)
	if err != nil || len(words) == 0 {
		return nil, cmp.Or(err, errors.New("the command is empty"))
	}
	_, err = exec.LookPath(words[0])
	return words, err
}
