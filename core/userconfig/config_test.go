package userconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

func parseConfig(t *testing.T, text string) *userconfig.Config {
	t.Helper()
	config, err := userconfig.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestParse_ValueForms(t *testing.T) {
	config := parseConfig(t, "paths: /srv/a b\nalerts: {expiringWithin: 0, command: say}")
	if actual := fmt.Sprintf("%q %q %d", config.Paths, config.Alerts.Command, config.Alerts.ExpiringWithin); actual != `["/srv/a b"] ["say"] 0` {
		t.Errorf("unexpected result %s", actual)
	}
	config = parseConfig(t, "billing: {a: API}\nbudgets: {daily: '2.5'}")
	if config.Billing["a"] != userconfig.PerToken || config.Budgets.Daily != 2.5 {
		t.Errorf("config = %+v, expected per-token billing and a daily budget of 2.5", config)
	}
	for text, expected := range map[string]string{
		"alerts: {expiringWithin: 5}": "line 1: expected a duration",
		"\nttls: {openai: 0}":         "line 2: expected a duration",
		"alerts:\n\tbell: true":       "line 2: a value cannot start with this character; indent with spaces",
		"budgets: 5":                  "line 1: a number does not belong here",
		"paths: {a: b}":               "line 1: expected a path",
	} {
		if _, err := userconfig.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: error = %v, expected %q", text, err, expected)
		}
	}
}

func TestGetAgentBudget_GatewayPrecedence(t *testing.T) {
	budgets := parseConfig(t, "budgets: {agents: {Research: 5, work/research: 7}}").Budgets
	for agent, expected := range map[model.AgentID]float64{
		{Agent: "research"}:                     5,
		{Gateway: "default", Agent: "research"}: 5,
		{Gateway: "work", Agent: "research"}:    7,
		{Agent: "main"}:                         0,
	} {
		if actual := budgets.GetAgentBudget(agent); actual != expected {
			t.Errorf("budget of %v = %v, expected %v", agent, actual, expected)
		}
	}
}

func TestFindUnmatched_AllSections(t *testing.T) {
	config := parseConfig(t, `
prices: {kimi/code: {input: 1}, kimi/cod: {input: 1}}
ttls: {code: 5m}
billing: {kimi: api, antropic: api}
budgets: {agents: {Main: 1, reserch: 1}}
check: {floors: {all: 0.9, tool: 0.9, kimi/mcp: 0.9, kimi/tools: 0.9}}`)
	actual := fmt.Sprint(config.FindUnmatched([]model.AgentID{{Agent: "main"}}, []*model.Route{{Provider: "kimi", Model: "code"}}))
	if actual != "[{prices kimi/cod} {billing antropic} {budgets.agents reserch} {check.floors kimi/tools}]" {
		t.Errorf("unexpected result %s", actual)
	}
}
