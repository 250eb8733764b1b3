package userconfig

import (
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"gopkg.in/yaml.v3"
)

// Duration is written as 90s, 5m, 1h30m or 1d.
type Duration time.Duration

// UnmarshalYAML rejects a number without a unit.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := str2duration.ParseDuration(node.Value)
	if err != nil || parsed <= 0 || parsed > 365*24*time.Hour {
		return newValueError(node, "a duration such as 5m or 1h")
	}
	*d = Duration(parsed)
	return nil
}

// Threshold is a duration that can also be 0, which turns its alert off.
type Threshold Duration

// UnmarshalYAML accepts zero with or without a unit.
func (t *Threshold) UnmarshalYAML(node *yaml.Node) error {
	if parsed, err := str2duration.ParseDuration(node.Value); err == nil && parsed == 0 {
		*t = 0
		return nil
	}
	return (*Duration)(t).UnmarshalYAML(node)
}

// Paths are the directories and files to read.
type Paths []string

// UnmarshalYAML accepts a list or a single path.
func (p *Paths) UnmarshalYAML(node *yaml.Node) error {
	if decodeList(node, (*[]string)(p)) != nil {
		return newValueError(node, "a path or a list of paths")
	}
	return nil
}

func decodeList(node *yaml.Node, list *[]string) error {
	if node.Kind == yaml.ScalarNode && node.Value != "" {
		*list = []string{node.Value}
		return nil
	}
	return node.Decode(list)
}

// Amount is a number that cannot be negative.
type Amount float64

// UnmarshalYAML checks the range.
func (a *Amount) UnmarshalYAML(node *yaml.Node) error {
	return decodeInRange(node, (*float64)(a), 1e12, "a number of zero or more")
}

// Ratio is a number from 0 to 1.
type Ratio float64

// UnmarshalYAML checks the range.
func (s *Ratio) UnmarshalYAML(node *yaml.Node) error {
	return decodeInRange(node, (*float64)(s), 1, "a number from 0 to 1")
}

func decodeInRange(node *yaml.Node, value *float64, maxValue float64, expected string) error {
	node.Tag = "" // A number in quotes is still a number.
	node.Style = 0
	if node.Decode(value) == nil && *value >= 0 && *value <= maxValue {
		return nil
	}
	return newValueError(node, expected)
}

// Billing is a provider's billing mode.
type Billing string

// The kinds of billing.
const (
	PerToken     Billing = "api"
	Subscription Billing = "subscription"
)

// UnmarshalYAML accepts the two kinds.
func (b *Billing) UnmarshalYAML(node *yaml.Node) error {
	*b = Billing(strings.ToLower(node.Value))
	if *b != PerToken && *b != Subscription {
		return newValueError(node, "api or subscription")
	}
	return nil
}

// Command is a program and its arguments. It never passes through a shell.
type Command []string

// UnmarshalYAML accepts a list or a single program name.
func (c *Command) UnmarshalYAML(node *yaml.Node) error {
	if decodeList(node, (*[]string)(c)) != nil || len(*c) == 0 {
		return newValueError(node, "a program and its arguments, such as [notify-send, warmtop]")
	}
	return nil
}
