package model

import "math"

// Unit selects the field of a Cost that is compared and displayed.
type Unit uint8

// The units. UnitTokens is the fallback for calls without a price.
const (
	UnitTokens Unit = iota
	UnitUSD
)

// UnitCount is the length of an array indexed by Unit.
const UnitCount = int(UnitUSD) + 1

// SelectUnit returns UnitUSD if isPriced, and UnitTokens otherwise.
func SelectUnit(isPriced bool) Unit {
	if isPriced {
		return UnitUSD
	}
	return UnitTokens
}

// Cost is one cost in both units. Tokens is in full-price tokens: the number of uncached input tokens of equal price.
type Cost struct {
	USD, Tokens float64
}

// Add returns c + other.
func (c Cost) Add(other Cost) Cost { return Cost{c.USD + other.USD, c.Tokens + other.Tokens} }

// Sub returns c - other.
func (c Cost) Sub(other Cost) Cost { return Cost{c.USD - other.USD, c.Tokens - other.Tokens} }

// Value returns the field that unit selects, without rounding.
func (c Cost) Value(unit Unit) float64 {
	if unit == UnitUSD {
		return c.USD
	}
	return c.Tokens
}

// In returns the field that unit selects, for output.
func (c Cost) In(unit Unit) Amount { return NewAmount(c.Value(unit), unit) }

// Amount is the output form of a Cost in one Unit. USD is known only for UnitUSD, and Tokens is then zero.
type Amount struct {
	USD    Optional[float64] `json:"usd"`
	Tokens int64             `json:"tokens,omitempty"`
}

// NewAmount binds value to unit. Tokens are rounded to the nearest integer.
func NewAmount(value float64, unit Unit) Amount {
	if unit == UnitUSD {
		return Amount{USD: Some(value)}
	}
	return Amount{Tokens: int64(math.Round(value))}
}

// Value returns the amount in its unit: USD or tokens.
func (a Amount) Value() float64 { return a.USD.Value + float64(a.Tokens) }

// WithValue returns an Amount of value in the same unit.
func (a Amount) WithValue(value float64) Amount { return NewAmount(value, SelectUnit(a.USD.Known)) }
