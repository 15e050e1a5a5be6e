// Package route recognises collectives among the transfers that a task needs, and lays
// out one rank's messages for each. Package command asks it about every box that has to
// travel, and sends point to point whatever it does not claim.
//
// # Finding a collective
//
// Say that four ranks have each written a quarter of a vector, and the next task reads
// all of it everywhere. Rank 1 starts from what it reads, the whole vector, and finds
// four owners and four readers, none of which has or wants anything else. That is a
// group. Its owners tile it and its readers each want the whole, so it is an all-gather.
// The other three ranks find the same group from their own shares, without a message.
// Had the ranks read in pairs, each pair would have been a group of its own.
//
// # Laying it out
//
// A [Dispatcher] chooses the algorithm, and package collective gives its steps in terms
// of numbered blocks. A [Schedule] is those steps in terms of boxes of the buffer. Package
// partition may cut a collective into pieces, which overlap with the kernels before and
// after it, and the algorithm cuts each piece into segments. A cell is one box of one
// block in one segment: the smallest thing that travels.
//
// # The kernels on either side
//
// The producer is the kernel that wrote the data, and the consumer is the one that reads
// it. A [Cut] advises either to run piece by piece.
//
// Everything that shapes a message is a function of the tasks alone, so all ranks agree.
package route
