package scaling

import (
	"fmt"
	"testing"
)

func TestListsOfCounts(t *testing.T) {
	for list, want := range map[string]string{
		"4, 1,2,2":           "[1 2 4]",
		"4,8,...,128":        "[4 8 16 32 64 128]",
		"1,4,…,64":           "[1 4 16 64]",
		"4,8,12,...,24":      "[4 8 12 16 20 24]",
		"4,6,...,10":         "[4 6 8 10]",
		"1,2,...,8,12,16,32": "[1 2 4 8 12 16 32]",
	} {
		if got, err := ParseCounts(list); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", list, got, err, want)
		}
	}
	for _, list := range []string{"", "0", "-1", "1,,2", "1.5", "1 2", "1,...,8", "1,2,...", "4,8,...,100", "8,4,...,1", "1,2,...,...,8", "2,2,...,8", "1,2,3,...,9999999", "99999999999"} {
		if got, err := ParseCounts(list); err == nil {
			t.Errorf("%q was read as %v", list, got)
		}
	}
}

func TestFormulasInArguments(t *testing.T) {
	got, err := Expand([]string{"-size={100*sqrt(n)}", "{n}x{ 10 * cbrt(n) }", "{(n+1)/2-1}", `{"n": 1}`, "{}", "n", "{1e6*n}"}, 8)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, got, "-size=283", "8x20", "4", `{"n": 1}`, "{}", "n", "8000000")
	for _, arg := range []string{"{N}", "{n^2}", "{2n}", "{log(n)}", "{1/(n-8)}", "{sqrt()}", "{n*}"} {
		if got, err := Expand([]string{arg}, 8); err == nil {
			t.Errorf("%s became %v", arg, got)
		}
	}
}
