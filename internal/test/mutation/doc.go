// Package mutation has one long test, which breaks the runtime's invariants on
// purpose and checks that the random programs of the short tests notice.
package mutation
