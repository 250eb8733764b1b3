package session_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

const canary = "canary"

var redactor = redact.New(func() []byte { return []byte("key") })

// visitStrings calls visit for every string reachable from value. If shouldAllocate is true, it first allocates
// one element for each pointer, slice and map.
func visitStrings(value reflect.Value, owner string, shouldAllocate bool, visit func(owner string, text reflect.Value)) {
	switch kind := value.Kind(); {
	case kind == reflect.String:
		visit(owner, value)
	case value.Type() == reflect.TypeFor[*gatewayconfig.Resolver]():
	case kind == reflect.Pointer:
		if shouldAllocate && owner != "Route.SupersededBy" { // The type is recursive.
			value.Set(reflect.New(value.Type().Elem()))
		}
		if !value.IsNil() {
			visitStrings(value.Elem(), owner, shouldAllocate, visit)
		}
	case kind == reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				visitStrings(inner, value.Type().Name()+"."+field.Name, shouldAllocate, visit)
			}
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if shouldAllocate && kind == reflect.Slice {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}
		for i := range value.Len() {
			visitStrings(value.Index(i), owner, shouldAllocate, visit)
		}
	case kind == reflect.Map && shouldAllocate:
		key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		visitStrings(key, owner, shouldAllocate, visit)
		visitStrings(item, owner, shouldAllocate, visit)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, item)
	case kind == reflect.Map:
		for key, item := range value.Seq2() {
			visitStrings(key, owner, shouldAllocate, visit)
			visitStrings(item, owner, shouldAllocate, visit)
		}
	}
}

// constantFields are the fields whose values warmtop itself defines.
var constantFields = []string{
	"Options.CostMode", "Route.Runtime", "Price.Source", "Schedule.SkipReason", "LogDirectory.Runtime", "Quota.Label",
	"BreakDetails.Command",
}

func TestSnapshotRedact_CoversEveryString(t *testing.T) {
	var snapshot session.Snapshot
	visitStrings(reflect.ValueOf(&snapshot).Elem(), "", true, func(owner string, text reflect.Value) {
		switch {
		case strings.HasPrefix(owner, "Route.") && strings.HasSuffix(owner, "Source"):
			text.SetString(`agents.entries.canary.models["canary/canary"].params`)
		case !slices.Contains(constantFields, owner):
			text.SetString(canary)
		}
	})
	snapshot.Sessions[0].Events[0].Kind = model.ThinkingEvent
	snapshot.Gateways[0].Resolver = gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: &gatewayconfig.Config{}, Label: canary})
	findCanaries := func(snapshot *session.Snapshot) (owners []string) {
		visitStrings(reflect.ValueOf(snapshot), "", false, func(owner string, text reflect.Value) {
			if strings.Contains(text.String(), canary) {
				owners = append(owners, owner)
			}
		})
		return owners
	}
	before := findCanaries(&snapshot)
	if unredacted := findCanaries(snapshot.Redact(redactor, nil)); len(unredacted) > 0 {
		t.Errorf("unredacted fields %v, expected none", unredacted)
	}
	if after := findCanaries(&snapshot); len(before) < 30 || !slices.Equal(before, after) {
		t.Errorf("the original's fields were %v and are %v, expected at least 30 and no change", before, after)
	}
}

func TestSnapshotRedact_ReusesSessions(t *testing.T) {
	snapshot := &session.Snapshot{Sessions: []*model.Session{{Key: "agent:alice:main"}}}
	first := snapshot.Redact(redactor, nil)
	if second := snapshot.Redact(redactor, first); first.Sessions[0] != second.Sessions[0] {
		t.Error("expected the redacted copy of an unchanged session to be reused")
	}
}

func TestResolverRedact_SameResults(t *testing.T) {
	tree, err := gatewayconfig.ParseFragment("c.json5", []byte(`{agents: {entries: {canary: {model: "canary/claude-canary",
		params: {cacheRetention: "long"}, heartbeat: {every: "7m", session: "canary", model: "canary/canary"}}}},
		models: {providers: {canary: {api: "anthropic-messages", models: [{id: "claude-canary", cost: {input: 4}}]}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	resolved, _ := gatewayconfig.Resolve(tree, nil)
	redacted := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: resolved, HasConfig: true, UserConfig: userconfig.Default(), StateDir: "/canary"}).Redact(redactor)
	agent := redacted.ListAgentIDs()[0]
	route, heartbeat := redacted.GetPrimaryRoute(agent), redacted.ResolveHeartbeat(agent)
	if output := fmt.Sprint(agent, *route, heartbeat, redacted.StateDir, redacted.DefaultAgent()); strings.Contains(output, canary) {
		t.Errorf("results = %s, expected no user-defined name", output)
	}
	if route.Retention != model.Long || route.Price.Rates.Input != 4 || !route.HasLongWritePrice() || heartbeat.Interval.Minutes() != 7 {
		t.Errorf("route = %+v and heartbeat = %+v, expected the configured values", route, heartbeat)
	}
	if key := redactor.RedactSessionKey("agent:canary:canary"); key != heartbeat.SessionKey {
		t.Errorf("the heartbeat's session is %s, expected %s", heartbeat.SessionKey, key)
	}
	changed, _ := redacted.WithFragment(gatewayconfig.Tree{"agents": gatewayconfig.Tree{"entries": gatewayconfig.Tree{canary: gatewayconfig.Tree{"params": gatewayconfig.Tree{"cacheRetention": "none"}}}}})
	if actual := changed.ResolveRoute(gatewayconfig.NewRouteKey(agent, route)); actual.Retention != model.None || actual.Name() != route.Name() {
		t.Errorf("route after a change = %+v, expected retention none", actual)
	}
}
