package mesh

import (
	"testing"

	"github.com/celerity-go/celerity/internal/device/abi"
)

func TestOnlyAKernelThatTakesEachEntryOnceAddsDirectly(t *testing.T) {
	const zero, one, block, inner, unknown = 0, 1, 2, 3, 4
	terms := []abi.Term{{Op: abi.Const}, {Op: abi.Const, A: 1}, {Op: abi.Counter}, {Op: abi.Counter}, {Op: abi.Unknown}}
	at := func(entry int, loops ...int) abi.Access {
		return abi.Access{Index: []int{block, entry}, Loops: append([]int{block}, loops...)}
	}
	for name, c := range map[string]struct {
		list []abi.Access
		once bool
	}{
		"two constants":       {[]abi.Access{at(zero), at(one)}, true},
		"a loop":              {[]abi.Access{at(inner, inner)}, true},
		"a constant twice":    {[]abi.Access{at(one), at(one)}, false},
		"a constant, looping": {[]abi.Access{at(one, inner)}, false},
		"two loops":           {[]abi.Access{at(inner, inner), at(inner, inner)}, false},
		"a loop in a loop":    {[]abi.Access{at(inner, unknown, inner)}, false},
		"entries from data":   {[]abi.Access{at(unknown), at(zero)}, false},
	} {
		if got := readsEachEntryOnce(&abi.Accesses{List: c.list, Sites: []abi.Site{{}}, Terms: terms}, 0); got != c.once {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
