package executor

// Drained reports whether all instructions that were submitted have finished.
func (in *Inbox) Drained() bool { return in.unfinished.Load() == 0 }
