package launch

import "bytes"

// A Table is a package-level variable of which generated code holds a copy.
type Table struct {
	Now     []byte // the variable itself
	Copied  []byte // what it must hold
	Changed error  // the error to give if it does not
}

// CheckTables fails if the program has changed a variable that the kernel's code
// takes for a constant. A host task may do that between a submit and its launch,
// so both call it.
func (k *Kernel) CheckTables() error {
	for i := range k.Tables {
		if t := &k.Tables[i]; !bytes.Equal(t.Now, t.Copied) {
			return t.Changed
		}
	}
	return nil
}
