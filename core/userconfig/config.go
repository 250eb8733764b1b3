// Package userconfig parses warmtop's own config.yaml.
package userconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/warmtop/warmtop/model"
)

// Config is the user's config, merged over the defaults. An untagged field's YAML key is its lower-cased name.
type Config struct {
	// Theme and Themes retain their line numbers, since the themes package validates them.
	Theme  yaml.Node
	Themes map[string]yaml.Node
	Mouse  bool
	Paths  Paths
	// History is false if no call may outlive its file.
	History bool
	// Prices and TTLs are keyed by provider/model, model or provider.
	Prices  map[string]Price
	TTLs    map[string]Duration
	Billing map[string]Billing
	Budgets Budgets
	Alerts  Alerts
	Check   Check
	Quota   Quota
}

// Price is US dollars per million tokens.
type Price struct {
	Input, Output Amount
	CacheRead     Amount `yaml:"cacheRead"`
	CacheWrite    Amount `yaml:"cacheWrite"`
}

// Rates converts the price.
func (p Price) Rates() model.Rates {
	return model.Rates{
		Input: float64(p.Input), Output: float64(p.Output), CacheRead: float64(p.CacheRead), CacheWrite: float64(p.CacheWrite),
	}
}

// Budgets are in USD per day. Zero means no budget.
type Budgets struct {
	Daily  Amount
	Agents map[string]Amount
}

// Alerts set when an alert fires and how it is delivered. A threshold of zero turns its alert off.
type Alerts struct {
	BreakUSD       Amount    `yaml:"breakUsd"`
	BreakTokens    Amount    `yaml:"breakTokens"`
	RepeatedBreaks Amount    `yaml:"repeatedBreaks"`
	ExpiringTokens Amount    `yaml:"expiringTokens"`
	ExpiringWithin Threshold `yaml:"expiringWithin"`
	ContextFull    Ratio     `yaml:"contextFull"`
	SpendFactor    Amount    `yaml:"spendFactor"`
	HeartbeatStorm bool      `yaml:"storm"`
	Bell, Notify   bool
	Command        Command
}

// Check holds the floors of `warmtop check`, keyed by provider, kind or provider/kind.
type Check struct {
	Floors      map[string]Ratio
	MaxWasteUSD *Amount `yaml:"maxWasteUsd"`
}

// Quota configures the command that fetches provider quota windows.
type Quota struct {
	Enabled  bool
	Command  Command
	Interval Duration `yaml:"every"`
	Timeout  Duration
}

// Default returns the config that applies if there is no file.
func Default() *Config {
	return &Config{
		History: true,
		Alerts: Alerts{
			BreakUSD: 1, BreakTokens: 150_000, RepeatedBreaks: 3, ExpiringTokens: 100_000, ExpiringWithin: Threshold(time.Minute),
			ContextFull: 0.9, SpendFactor: 5, HeartbeatStorm: true,
		},
		Quota: Quota{
			Command:  Command{"openclaw", "status", "--usage", "--json"},
			Interval: Duration(10 * time.Minute), Timeout: Duration(20 * time.Second),
		},
	}
}

// Parse parses the text of a config file. The error has the line number of each invalid value.
func Parse(text []byte) (*Config, error) {
	config := Default()
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(config); err != nil && !errors.Is(err, io.EOF) {
		return nil, translateError(err)
	}
	return config, nil
}

// translateError rewrites the YAML library's error in terms of the config file.
func translateError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = strings.Join(typeErr.Errors, "; ")
	}
	if !strings.HasPrefix(message, "line ") {
		message = "line 1: " + message // The library leaves out the first line's number.
	}
	message = regexp.MustCompile(`field (\S+) not found in type [^\s;]+`).ReplaceAllString(message, "unknown setting $1")
	message = regexp.MustCompile("cannot unmarshal !!(\\w+)( `[^`]*`)? into [^\\s;]+").ReplaceAllString(message, "a $1 does not belong here")
	return errors.New(strings.NewReplacer(
		"a str does", "text does", "a seq does", "a list does", "a int does", "a number does", "a float does", "a number does",
		"found character that cannot start any token", "a value cannot start with this character; indent with spaces, not tabs",
	).Replace(message))
}

// newValueError returns an error for node that describes the expected value.
func newValueError(node *yaml.Node, expected string) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: expected %s", node.Line, expected)}}
}
