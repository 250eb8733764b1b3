package model_test

import (
	"testing"

	"github.com/warmtop/warmtop/model"
)

func TestSortByTime_KeepsOrderOfEqualTimes(t *testing.T) {
	const count = 100
	var requests []model.Request
	for id := range uint64(count) {
		requests = append(requests, model.Request{Time: model.Millis(2 - id%2), ID: id})
	}
	model.SortByTime(requests, (*model.Request).GetTime)
	for i, request := range requests {
		expected := 2*i + 1
		if i >= count/2 {
			expected = 2*i - count
		}
		if request.ID != uint64(expected) {
			t.Fatalf("requests[%d].ID = %d, expected %d", i, request.ID, expected)
		}
	}
}

func TestSearchByTime_Boundaries(t *testing.T) {
	events := []model.SessionEvent{{Time: 10}, {Time: 20}, {Time: 20}, {Time: 30}}
	for from, expected := range map[model.Millis]int{0: 0, 10: 0, 11: 1, 20: 1, 21: 3, 30: 3, 31: 4} {
		if actual := model.SearchByTime(events, from, (*model.SessionEvent).GetTime); actual != expected {
			t.Errorf("SearchByTime(from %d) = %d, expected %d", from, actual, expected)
		}
	}
}

func TestMedian_EmptyOddAndEvenLengths(t *testing.T) {
	for expected, values := range map[int32][]int32{0: nil, 5: {9, 1, 5}, 2: {4, 1, 3, 2}} {
		if actual := model.Median(values); actual != expected {
			t.Errorf("Median(%v) = %d, expected %d", values, actual, expected)
		}
	}
}
