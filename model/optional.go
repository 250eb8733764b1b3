package model

import (
	"encoding/json"
	"fmt"
)

// Unknown is the text for a value that the files do not provide.
const Unknown = "–"

// Optional is a value that may be unknown, which is distinct from zero.
type Optional[T comparable] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T comparable](value T) Optional[T] { return Optional[T]{value, true} }

// OptionalIf returns value if isKnown is true, and otherwise an unknown value.
func OptionalIf[T comparable](isKnown bool, value T) Optional[T] {
	if !isKnown {
		return Optional[T]{}
	}
	return Some(value)
}

// NonZero returns value, or an unknown value if it is the zero value.
func NonZero[T comparable](value T) Optional[T] {
	var zero T
	return OptionalIf(value != zero, value)
}

// Pointer returns a pointer to a copy of the value, or nil if it is unknown.
func (m Optional[T]) Pointer() *T {
	if !m.Known {
		return nil
	}
	return new(m.Value)
}

func (m Optional[T]) String() string {
	if !m.Known {
		return Unknown
	}
	return fmt.Sprint(m.Value)
}

// MarshalJSON writes the value, or null.
func (m Optional[T]) MarshalJSON() ([]byte, error) {
	if !m.Known {
		return []byte("null"), nil
	}
	return json.Marshal(m.Value)
}

// MarshalCSV writes the value, or an empty cell.
func (m Optional[T]) MarshalCSV() ([]byte, error) {
	if !m.Known {
		return nil, nil
	}
	return []byte(m.String()), nil
}
