package model

import "math/bits"

// BitSet is a set of enum values from 0 to 15. The zero value is empty, and | and & are union and intersection.
type BitSet[T ~uint8] uint16

// With returns s with value added.
func (s BitSet[T]) With(value T) BitSet[T] { return s | 1<<value }

// Has reports whether s contains value.
func (s BitSet[T]) Has(value T) bool { return s&(1<<value) != 0 }

// List returns the values in ascending order, or nil if s is empty.
func (s BitSet[T]) List() (values []T) {
	for ; s != 0; s &= s - 1 {
		values = append(values, T(bits.TrailingZeros16(uint16(s))))
	}
	return values
}
