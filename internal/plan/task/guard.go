package task

import "github.com/celerity-go/celerity/internal/base/panics"

type panicError struct{ error }

func (e panicError) Unwrap() error { return e.error }

// IsPanic reports whether Guard made an error out of a panic.
func IsPanic(err error) bool {
	_, ok := err.(panicError)
	return ok
}

// Guard calls the user's code, and turns a panic into an error that says where it was.
func Guard(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = panicError{panics.Explain(r)}
		}
	}()
	return f()
}
