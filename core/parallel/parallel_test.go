package parallel_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/parallel"
)

func TestForEach_VisitsEachIndexOnce(t *testing.T) {
	for _, count := range []int{0, 1, 2, 1000} {
		visits := make([]int, count)
		parallel.ForEach(count, func(i int) { visits[i]++ })
		if !slices.Equal(visits, slices.Repeat([]int{1}, count)) {
			t.Errorf("visit counts for %d indexes = %v, expected all 1", count, visits)
		}
	}
}

func TestForEach_PropagatesPanic(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "worker failure") {
			t.Errorf("recovered %s, expected the worker's panic", cause)
		}
	}()
	parallel.ForEach(100, func(int) { panic("worker failure") })
}

func TestForEachOrdered_StopsAtFirstError(t *testing.T) {
	const letters = "abcdefghijklmnopq"
	errFull := errors.New("full")
	for count, expected := range map[int]string{0: "", 1: "a|", 6: "abc|def|", 8: "abc|def|gh|", 17: "abc|def|ghi|jkl|"} {
		var actual string
		produce := func(buffer *string, first, end int) { *buffer = letters[first:end] }
		err := parallel.ForEachOrdered(count, 3, make([]string, 2), produce, func(buffer *string) error {
			if *buffer == "mno" {
				return errFull
			}
			actual += *buffer + "|"
			return nil
		})
		if actual != expected || errors.Is(err, errFull) != (count == 17) {
			t.Errorf("%d items: consumed %q (error %v), expected %q", count, actual, err, expected)
		}
	}
}
