package scratch

import (
	"slices"
	"testing"
)

func numbers(lo, hi int) (list [][3]int32) {
	for i := lo; i < hi; i++ {
		list = Append(list, [3]int32{int32(i), 1, -1})
	}
	return list
}

func TestListsKeepTheirItemsWhileTheirOldMemoryIsDropped(t *testing.T) {
	for _, n := range []int{0, 5, 200_001} {
		sums := Convert(Concat(numbers(0, n), nil, numbers(n, 2*n)), func(item [3]int32) int32 { return item[0] + item[1] + item[2] })
		got := Convert(sums, func(sum int32) int { return int(sum) })
		if len(got) != 2*n {
			t.Fatalf("there are %d items of %d", len(got), 2*n)
		}
		for i, v := range got {
			if v != i {
				t.Fatalf("item %d of %d is %d", i, 2*n, v)
			}
		}
	}
}

func TestDroppingAPartOfAListSparesTheRest(t *testing.T) {
	const n = 1 << 20
	for _, part := range [][2]int{{1, 2}, {1, n - 1}, {4097, 500_003}, {8192, 8192 + leastBytes}} {
		list := slices.Repeat([]byte{7}, n)
		Drop(list[part[0]:part[1]])
		if slices.Contains(list[:part[0]], 0) || slices.Contains(list[part[1]:], 0) {
			t.Errorf("dropping %v has changed other items", part)
		}
	}
}
