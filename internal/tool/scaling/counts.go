package scaling

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	largestCount = 1 << 24
	mostCounts   = 1024
)

// ParseCounts reads a list such as "1,2,4", and returns it in increasing order.
// "..." continues the numbers before it: "4,8,...,128" doubles, and
// "4,8,12,...,32" adds four. Where both fit, as in the first, it multiplies.
func ParseCounts(list string) ([]int, error) {
	var counts []int
	gap := false
	for field := range strings.SplitSeq(list, ",") {
		field = strings.TrimSpace(field)
		if !gap && (field == "..." || field == "…") {
			gap = true
			continue
		}
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > largestCount {
			return nil, fmt.Errorf("%q is not a whole number from 1 to %d; write a list such as 1,2,4 or 4,8,...,128", field, largestCount)
		}
		if gap {
			between, ok := continued(counts, n)
			if !ok {
				return nil, fmt.Errorf("the numbers before ... do not lead to %d by a constant factor or step; write a list such as 4,8,...,128 or 4,8,12,...,32", n)
			}
			counts = append(counts, between...)
		}
		counts, gap = append(counts, n), false
	}
	if gap {
		return nil, fmt.Errorf("%s lacks the number to end at", list)
	}
	slices.Sort(counts)
	return slices.Compact(counts), nil
}

// continued returns the terms between the start of a progression and its end.
func continued(start []int, end int) ([]int, bool) {
	n := len(start)
	if n < 2 || start[n-1] <= start[n-2] {
		return nil, false
	}
	a, b := start[n-2], start[n-1]
	for _, next := range []func(int) int{func(x int) int { return x * (b / a) }, func(x int) int { return x + b - a }} {
		if next(a) != b || n > 2 && next(start[n-3]) != a {
			continue
		}
		var terms []int
		x := next(b)
		for ; x < end && len(terms) < mostCounts; x = next(x) {
			terms = append(terms, x)
		}
		// With only two numbers to go by, a missed end is likelier a slip than a step.
		if x == end || n == 2 {
			return terms, x == end
		}
	}
	return nil, false
}
