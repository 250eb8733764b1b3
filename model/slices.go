package model

import (
	"slices"
	"sort"
)

// SortByTime sorts items in place by ascending getTime. The sort is stable.
func SortByTime[T any](items []T, getTime func(*T) Millis) {
	if len(items) > 1 { // Converting items to an interface allocates.
		sort.SliceStable(items, func(i, j int) bool { return getTime(&items[i]) < getTime(&items[j]) })
	}
}

// SearchByTime returns the index of the first item at or after from, or len(items) if there is none.
// items must be in ascending order of getTime. With from = t+1, the result is the number of items at or before t.
func SearchByTime[T any](items []T, from Millis, getTime func(*T) Millis) int {
	return sort.Search(len(items), func(i int) bool { return getTime(&items[i]) >= from })
}

// Median sorts values in place and returns their lower median, or zero if values is empty.
func Median[T ~int32 | ~int64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// IsAppendedTo reports, in constant time, whether current is previous with zero or more items appended in the same
// array. Neither's items may have been modified.
func IsAppendedTo[T any](previous, current []T) bool {
	return len(previous) == 0 || len(current) >= len(previous) && &previous[0] == &current[0]
}
