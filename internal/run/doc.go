// Package run is the folder of one rank at work. Package job starts and ends it, and executor
// carries out its instructions. Package simulator plays them on a modelled machine instead,
// trace records them, and watch runs a kernel once more for CELERITY_CHECK.
//
// These packages may import plan, and all that plan may. The public package celerity is
// their front.
package run
