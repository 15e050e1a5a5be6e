package team

import (
	"cmp"
	"slices"
	"sort"
)

// Cuts divides the numbers from 0 among the members. Member d has those from Cuts[d] up to Cuts[d+1].
type Cuts []int

// Even returns the even cuts of so many numbers.
func Even(m *Member, count int) Cuts {
	cuts := make(Cuts, m.Count+1)
	for d := range cuts {
		cuts[d] = int(int64(count) * int64(d) / int64(m.Count))
	}
	return cuts
}

// CutsOf returns the cuts that give each member as many numbers as it asks for.
func CutsOf(m *Member, count int) Cuts {
	cuts := make(Cuts, 1, m.Count+1)
	for d, n := range All(m, count) {
		cuts = append(cuts, cuts[d]+n)
	}
	return cuts
}

// Len returns how many numbers there are.
func (c Cuts) Len() int { return c[len(c)-1] }

// Of returns the numbers [lo, hi) of a member.
func (c Cuts) Of(m *Member) (lo, hi int) { return c[m.Number], c[m.Number+1] }

// Spans returns the numbers of each member.
func (c Cuts) Spans() []Span {
	spans := make([]Span, len(c)-1)
	for d := range spans {
		spans[d] = Span{c[d], c[d+1]}
	}
	return spans
}

// Owner returns the member that has a number.
func (c Cuts) Owner(number int) int32 {
	// Cuts are nearly even, so a guess mostly saves the search.
	if d := int(int64(number) * int64(len(c)-1) / int64(c.Len())); c[d] <= number && number < c[d+1] {
		return int32(d)
	}
	return int32(sort.SearchInts(c, number+1) - 1)
}

// Rows are lists that lie one after another. Row i is Items[Starts[i]:Starts[i+1]].
type Rows[T any] struct {
	Starts []int
	Items  []T
}

// EqualRows cuts some items into so many rows of one length.
func EqualRows[T any](items []T, rows int) Rows[T] {
	r := Rows[T]{make([]int, rows+1), items}
	for i := range rows {
		r.Starts[i+1] = r.Starts[i] + len(items)/rows
	}
	return r
}

// Len returns the number of rows.
func (r Rows[T]) Len() int { return len(r.Starts) - 1 }

// Row returns a row, in place.
func (r Rows[T]) Row(i int) []T { return r.Items[r.Starts[i]:r.Starts[i+1]] }

// Slice returns the rows [lo, hi), whose items stay in place.
func (r Rows[T]) Slice(lo, hi int) Rows[T] {
	starts := slices.Clone(r.Starts[lo : hi+1])
	for i := range starts {
		starts[i] -= r.Starts[lo]
	}
	return Rows[T]{starts, r.Items[r.Starts[lo]:r.Starts[hi]]}
}

// Pick returns a copy of some rows.
func (r Rows[T]) Pick(rows []int32) Rows[T] {
	picked := Rows[T]{Starts: make([]int, len(rows)+1)}
	for i, row := range rows {
		picked.Starts[i+1] = picked.Starts[i] + r.Starts[row+1] - r.Starts[row]
	}
	picked.Items = make([]T, 0, picked.Starts[len(rows)])
	for _, row := range rows {
		picked.Items = append(picked.Items, r.Row(int(row))...)
	}
	return picked
}

// Join sorts each row by a key, and joins the items with the same key, in their order. The rows must
// not be used afterwards.
func (r Rows[T]) Join(key func(T) int32, join func(a, b T) T) Rows[T] {
	joined := Rows[T]{make([]int, len(r.Starts)), r.Items[:0]}
	for i := range r.Len() {
		row := r.Row(i)
		slices.SortStableFunc(row, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
		for j, item := range row {
			if last := len(joined.Items) - 1; j > 0 && key(joined.Items[last]) == key(item) {
				joined.Items[last] = join(joined.Items[last], item)
			} else {
				joined.Items = append(joined.Items, item)
			}
		}
		joined.Starts[i+1] = len(joined.Items)
	}
	return joined
}

// Count returns the numbers [lo, hi).
func Count(lo, hi int) []int32 {
	numbers := make([]int32, hi-lo)
	for i := range numbers {
		numbers[i] = int32(lo + i)
	}
	return numbers
}

// Group sorts items into so many rows, and keeps their order within each. It calls each twice, which
// must both times give add the same items.
func Group[T any](rows int, each func(add func(row int32, item T))) Rows[T] {
	next := make([]int, rows+2)
	each(func(row int32, _ T) { next[row+2]++ })
	for i := range rows {
		next[i+2] += next[i+1]
	}
	items := make([]T, next[rows+1])
	each(func(row int32, item T) {
		items[next[row+1]] = item
		next[row+1]++
	})
	return Rows[T]{next[:rows+1], items}
}

// Map returns the results of a function for a list of values.
func Map[T, R any](values []T, f func(T) R) []R {
	results := make([]R, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

// A Post takes each item of a list to a member, and brings answers back.
type Post struct {
	m  *Member
	to []int32
	// Senders cuts what has arrived by the members that have sent it.
	Senders Cuts
}

// NewPost returns the post that takes item i to member to[i].
func NewPost(m *Member, to []int32) *Post { return &Post{m: m, to: to} }

// PostTo returns the post that takes each item to the member that has its number.
func PostTo(m *Member, cuts Cuts, numbers []int32) *Post {
	if m.Count == 1 {
		return &Post{m: m}
	}
	return NewPost(m, Map(numbers, func(n int32) int32 { return cuts.Owner(int(n)) }))
}

// Send returns the items that have come for this member, in the order of their senders and then
// in that of their lists. The result may be the list that was given.
func Send[T any](p *Post, items []T) []T {
	if p.m.Count == 1 {
		p.Senders = Cuts{0, len(items)}
		return items
	}
	var arrived []T
	arrived, p.Senders = deliver(p.m, func(add func(int32, T)) {
		for i, item := range items {
			add(p.to[i], item)
		}
	})
	return arrived
}

func deliver[T any](m *Member, each func(add func(to int32, item T))) ([]T, Cuts) {
	sorted, out := Group(m.Count, each), make([][]T, m.Count)
	for d := range out {
		out[d] = sorted.Row(d)
	}
	in, senders := Swap(m, out), make(Cuts, m.Count+1)
	for d, list := range in {
		senders[d+1] = senders[d] + len(list)
	}
	return slices.Concat(in...), senders
}

// SendRows is Send for items that are rows.
func SendRows[T any](p *Post, rows Rows[T]) Rows[T] {
	if p.m.Count == 1 {
		p.Senders = Cuts{0, rows.Len()}
		return rows
	}
	lengths := make([]int32, rows.Len())
	for i := range lengths {
		lengths[i] = int32(rows.Starts[i+1] - rows.Starts[i])
	}
	arrived := Rows[T]{Starts: []int{0}}
	for i, n := range Send(p, lengths) {
		arrived.Starts = append(arrived.Starts, arrived.Starts[i]+int(n))
	}
	arrived.Items, _ = deliver(p.m, func(add func(int32, T)) {
		for i, to := range p.to {
			for _, item := range rows.Row(i) {
				add(to, item)
			}
		}
	})
	return arrived
}

// Reply takes an answer for each item that has arrived, and returns those for the items that this
// member has sent, in their order.
func Reply[T any](p *Post, answers []T) []T {
	if p.m.Count == 1 {
		return answers
	}
	out := make([][]T, p.m.Count)
	for d := range out {
		out[d] = answers[p.Senders[d]:p.Senders[d+1]]
	}
	in := Swap(p.m, out)
	return Map(p.to, func(d int32) (answer T) {
		answer, in[d] = in[d][0], in[d][1:]
		return answer
	})
}

// Lookup returns the values with some numbers in a table, of which each member has its part.
func Lookup[T any](m *Member, cuts Cuts, part []T, numbers []int32) []T {
	p, first := PostTo(m, cuts, numbers), cuts[m.Number]
	return Reply(p, Map(Send(p, numbers), func(n int32) T { return part[int(n)-first] }))
}
