package team

import (
	"sort"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/model/split"
)

// Cuts divides the numbers from 0 among the members. Member d has those from Cuts[d] up to Cuts[d+1].
type Cuts []int

// Even returns the even cuts of so many numbers.
func Even(m *Member, count int) Cuts { return split.EvenCuts(count, m.Count) }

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

// Drop gives up the post, and with it the list that NewPost was given.
func (p *Post) Drop() { scratch.Drop(p.to) }

// Send takes a list. It returns the items that have come for this member, in the order of their
// senders and then in that of their lists.
func Send[T any](p *Post, items []T) []T {
	return SendRows(p, Rows[T]{Equal(len(items), 1), items}).Items
}

// SendRows is Send for items that are rows.
func SendRows[T any](p *Post, rows Rows[T]) Rows[T] {
	if p.m.Count == 1 {
		p.Senders = Cuts{0, rows.Len()}
		return rows
	}
	var arrived Rows[T]
	if rows.Starts == nil && rows.width > 0 {
		arrived.Items, p.Senders = deliver(p, rows)
		for d := range p.Senders {
			p.Senders[d] /= rows.width
		}
		arrived.Shape = Equal(p.Senders.Len(), rows.width)
		return arrived
	}
	lengths := make([]int32, rows.Len())
	for i := range lengths {
		lengths[i] = int32(len(rows.Row(i)))
	}
	lengths = Send(p, lengths)
	starts := make([]int, len(lengths)+1)
	for i, n := range lengths {
		starts[i+1] = starts[i] + int(n)
	}
	arrived = Rows[T]{Ragged(starts), sendItems(p, rows)}
	scratch.Drop(lengths)
	scratch.Drop(rows.Starts)
	return arrived
}

// sendItems is SendRows for the items alone.
func sendItems[T any](p *Post, rows Rows[T]) []T {
	if p.m.Count > 1 {
		rows.Items, _ = deliver(p, rows)
	}
	return rows.Items
}

// deliver takes the items of some rows, and returns those that arrive, with their cuts by senders.
func deliver[T any](p *Post, rows Rows[T]) ([]T, Cuts) {
	counts, out := make([]int, p.m.Count), make([][]T, p.m.Count)
	for i, to := range p.to {
		counts[to] += len(rows.Row(i))
	}
	for d := range out {
		out[d] = make([]T, 0, counts[d])
	}
	for i, to := range p.to {
		out[to] = append(out[to], rows.Row(i)...)
	}
	scratch.Drop(rows.Items)
	in, senders := Swap(p.m, out), make(Cuts, p.m.Count+1)
	for d, list := range in {
		senders[d+1] = senders[d] + len(list)
	}
	return scratch.Concat(in...), senders
}

// Reply takes a list with an answer for each item that has arrived. It returns those for the items
// that this member has sent, in their order.
func Reply[T any](p *Post, answers []T) []T {
	if p.m.Count == 1 {
		return answers
	}
	out := make([][]T, p.m.Count)
	for d := range out {
		out[d] = answers[p.Senders[d]:p.Senders[d+1]]
	}
	in, next := Swap(p.m, out), make([]int, p.m.Count)
	defer scratch.Drop(in...)
	return Map(p.to, func(d int32) T {
		next[d]++
		return in[d][next[d]-1]
	})
}

// Lookup returns the values with some numbers in a table, of which each member has its part.
func Lookup[T any](m *Member, cuts Cuts, part []T, numbers []int32) []T {
	first := int32(cuts[m.Number])
	var far []int32
	for _, n := range numbers {
		if uint(n-first) >= uint(len(part)) {
			far = scratch.Append(far, n)
		}
	}
	p := PostTo(m, cuts, far)
	answers := Reply(p, scratch.Convert(Send(p, far), func(n int32) T { return part[n-first] }))
	p.Drop()
	defer scratch.Drop(answers)
	return Map(numbers, func(n int32) (value T) {
		if uint(n-first) < uint(len(part)) {
			return part[n-first]
		}
		value, answers = answers[0], answers[1:]
		return value
	})
}

// An addressed is an item on its way to the member that has its number.
type addressed[T any] struct {
	Item   T
	Number int32
}

// dispatch calls each, and passes the items for this member's own numbers to take at once, with
// those numbers counted from 0. It returns the items that each of the others has for this member.
func dispatch[T any](m *Member, cuts Cuts, each func(add func(int32, T)), take func(int32, T)) [][]addressed[T] {
	lo, hi := cuts.Of(m)
	out := make([][]addressed[T], m.Count)
	each(func(number int32, item T) {
		if lo <= int(number) && int(number) < hi {
			take(number-int32(lo), item)
		} else {
			d := cuts.Owner(int(number))
			out[d] = scratch.Append(out[d], addressed[T]{item, number - int32(cuts[d])})
		}
	})
	return Swap(m, out)
}

func takeAll[T any](lists [][]addressed[T], take func(int32, T)) {
	for _, list := range lists {
		for _, a := range list {
			take(a.Number, a.Item)
		}
	}
}

// Scatter brings each item that each adds to the member that has its number. There take gets the
// items in any order, with their numbers counted from that member's first.
func Scatter[T any](m *Member, cuts Cuts, each func(add func(number int32, item T)), take func(own int32, item T)) {
	in := dispatch(m, cuts, each, take)
	takeAll(in, take)
	scratch.Drop(in...)
}

// Deal is Group for rows that are cut among the members, and returns this member's. The items of a
// row are in the order of the members that have added them. Only those of other members' rows are copied twice.
func Deal[T any](m *Member, cuts Cuts, each func(add func(row int32, item T))) Rows[T] {
	lo, hi := cuts.Of(m)
	g := newGrouping[T](hi - lo)
	in := dispatch(m, cuts, each, g.count)
	takeAll(in, g.count)
	g.allocate()
	takeAll(in[:m.Number], g.add)
	each(func(row int32, item T) {
		if lo <= int(row) && int(row) < hi {
			g.add(row-int32(lo), item)
		}
	})
	takeAll(in[m.Number:], g.add)
	scratch.Drop(in...)
	return g.rows()
}
