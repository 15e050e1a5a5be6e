package gpu

import "errors"

// ErrAbsent is wrapped by the error of a backend that this program or machine
// does not have: its build tag, its driver or a GPU is missing.
var ErrAbsent = errors.New("no GPU is available")
