// Package run is the folder of one rank at work. Package job starts and ends it, as settings
// says. Package submit turns the program's calls into tasks, and executor carries out the
// instructions that are planned for them. Package simulator plays those on a modelled machine
// instead, trace records them, and watch runs a kernel once more for CELERITY_CHECK.
//
// These packages may import plan, and all that plan may. The public package celerity is
// their front.
package run
