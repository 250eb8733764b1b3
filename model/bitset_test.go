package model_test

import (
	"slices"
	"testing"

	"github.com/warmtop/warmtop/model"
)

func TestBitSetList_AscendingWithoutDuplicates(t *testing.T) {
	var set model.BitSet[uint8]
	if actual := set.List(); actual != nil {
		t.Errorf("List() of the empty set = %#v, expected nil", actual)
	}
	set = set.With(15).With(0).With(7).With(7)
	expected := []uint8{0, 7, 15}
	if actual := set.List(); !slices.Equal(actual, expected) {
		t.Errorf("List() = %v, expected %v", actual, expected)
	}
	for value := range uint8(16) {
		if actual, isMember := set.Has(value), slices.Contains(expected, value); actual != isMember {
			t.Errorf("Has(%d) = %t, expected %t", value, actual, isMember)
		}
	}
}
