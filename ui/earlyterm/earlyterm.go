// Package earlyterm stops Bubble Tea from querying the terminal while the program starts, which
// stalls for five seconds on one that does not answer. It imports only os, so it is initialised first.
package earlyterm

import "os"

var originalTerm, isTermSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore resets TERM to its original value. main must call it first.
func Restore() {
	if isTermSet {
		_ = os.Setenv("TERM", originalTerm)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
