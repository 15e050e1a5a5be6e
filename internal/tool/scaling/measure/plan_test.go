package measure

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPlanBeyondTheLimitsIsRefused(t *testing.T) {
	for want, c := range map[string]struct{ argument, points, repeats int }{
		"the limit for such a file is 1 MiB":   {1 << 20, 1, 1},
		"110000 runs, and the limit is":        {1, 11, 10000},
		"together longer than the limit of 16": {1 << 19, 40, 1},
	} {
		dir := t.TempDir()
		plan := fmt.Appendf(nil, `{"format":1,"time":"run","command":["%s"],"ranks":[%s1],"repeats":%d}`,
			strings.Repeat("a", c.argument), strings.Repeat("1,", c.points-1), c.repeats)
		if err := os.WriteFile(filepath.Join(dir, planFile), plan, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
