//go:build cgo && unix && !cuda

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryKernelGivesTheAnswerOfItsTwin(t *testing.T) {
	var table strings.Builder
	if err := (options{runs: 1, shrink: 700, flags: "-O1"}).compare(&table, nil); err != nil {
		t.Fatal(err)
	}
	if want := fmt.Sprintf("The geometric mean of %d is", len(pairs())); !strings.Contains(table.String(), want) {
		t.Errorf("the table lacks %q:\n%s", want, &table)
	}
}

func TestATwinThatGivesAnotherAnswerIsRefused(t *testing.T) {
	o := options{runs: 1, shrink: 700, flags: "-O1 -Dsqrt=cbrt"}
	if err := o.compare(new(strings.Builder), []string{"roots"}); err == nil || !strings.Contains(err.Error(), "but ours is") {
		t.Errorf("got %v", err)
	}
}
