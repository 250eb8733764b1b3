// Package property runs property tests with a fixed seed, unless -rapid.seed sets another.
package property

import (
	"errors"
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check runs property with the fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	SetSeed(t)
	rapid.Check(t, property)
}

// CheckSlow is Check for a property that takes long. It runs checkCount times, unless -rapid.checks is given.
func CheckSlow(t *testing.T, checkCount int, property func(*rapid.T)) {
	t.Helper()
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		_ = checks.Value.Set(strconv.Itoa(checkCount)) // Both values are integers.
		defer func() { _ = checks.Value.Set(checks.DefValue) }()
	}
	Check(t, property)
}

// SetSeed sets the fixed seed, for a test that calls rapid directly.
func SetSeed(t *testing.T) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := errors.Join(flag.Set("rapid.seed", "20261005"), flag.Set("rapid.nofailfile", "true")); err != nil {
			t.Fatal(err)
		}
	}
}
