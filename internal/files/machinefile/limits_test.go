package machinefile

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeysThatWouldCostTheSquareOfTheFileAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a.", 20000) + "a = 1":             "line 2: a key has more than the limit of 4 parts",
		"[[" + strings.Repeat(`"a" . `, 20000) + "a]]":    "4 parts",
		"a = " + strings.Repeat("[{ # ]}\na = ", 20000):   "line 4: brackets nest deeper",
		"['" + strings.Repeat("a", 20000) + "']":          "longer than the limit of 64 bytes",
		`a = """#"""` + "\n" + strings.Repeat("a.", 9000): "line 3: a key has more",
	} {
		if _, err := Parse([]byte("version = 1\n" + text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func TestNamesAndCommentsHaveNoSuchLimits(t *testing.T) {
	text, _ := Text("frontier")
	name := strings.Repeat("[{a.b=", 40)
	for _, quote := range []string{`"`, `'`, `"""`, `'''`} {
		m, err := Parse([]byte(strings.Replace(string(text), `"frontier"`, quote+name+quote+" # "+name, 1)))
		if err != nil || m.Name != name {
			t.Errorf("in %s: %v", quote, err)
		}
	}
}
