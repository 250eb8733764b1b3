package classify_test

import (
	"cmp"
	"time"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

var (
	baseTime = model.ToMillis(time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC))
	opus     = model.ModelRates{Provider: "anthropic", Model: "claude-opus-4-6", API: "anthropic-messages"}
	bedrock  = model.ModelRates{Provider: "amazon-bedrock", Model: "us.anthropic.claude-opus-4-6-v1"}
	deepSeek = model.ModelRates{Provider: "deepseek", Model: "deepseek-v4-flash", API: "openai-completions"}
)

func newResolver(release gatewayconfig.Release) *gatewayconfig.Resolver {
	resolved, _ := gatewayconfig.Resolve(gatewayconfig.Tree{"agents": gatewayconfig.Tree{"defaults": gatewayconfig.Tree{"userTimezone": "UTC"}}}, gatewayconfig.Env{})
	return gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: resolved, HasConfig: true, UserConfig: userconfig.Default(), Release: release})
}

// classifyRecords classifies one session's records, with fetched as the evidence for each break.
func classifyRecords(records model.SessionRecords, release gatewayconfig.Release, fetched model.RequestChanges) *model.Session {
	session := &model.Session{SessionID: model.SessionID{AgentID: model.AgentID{Agent: "main"}}, Key: "agent:main:main", Events: records.Events}
	observations := new(classify.ObservationCollector).Collect(&records, 0)
	new(classify.Classifier).Classify(session, classify.Input{
		Records: &records, Resolver: newResolver(release), CostMode: pricing.Auto,
		Estimates: classify.EstimateTTLs(func(yield func(model.AgentID, []*model.CacheObservations) bool) {
			yield(session.AgentID, []*model.CacheObservations{&observations})
		}),
		FetchChanges: func(model.CallRef) model.RequestChanges { return fetched },
	})
	return session
}

// request describes a call, which starts a turn unless isInLoop is set.
type request struct {
	minute             float64
	input, read, write int64
	isInLoop           bool
	flags              model.Flags
	trigger            model.Trigger
}

func newRecords(rates model.ModelRates, requests ...request) model.SessionRecords {
	records := model.SessionRecords{ModelRates: []model.ModelRates{rates}}
	for i, r := range requests {
		if !r.isInLoop {
			r.flags |= model.OpensTurn
		}
		records.Requests = append(records.Requests, model.Request{
			Time: baseTime.Add(time.Duration(r.minute * float64(time.Minute))), ID: uint64(i + 1), Flags: r.flags,
			Usage: model.Usage{Input: r.input, CacheRead: r.read, CacheWrite: r.write, Output: 50}, Trigger: cmp.Or(r.trigger, model.Chat),
		})
	}
	return records
}

func classifyRequests(rates model.ModelRates, requests ...request) []model.Call {
	return classifyRecords(newRecords(rates, requests...), "2026.9.6", model.RequestChanges{}).Calls
}

func getLastCall(calls []model.Call) *model.Call { return &calls[len(calls)-1] }
