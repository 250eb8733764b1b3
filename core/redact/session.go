package redact

import (
	"slices"

	"github.com/warmtop/warmtop/model"
)

// RedactRoute returns a redacted copy of route.
func (r *Redactor) RedactRoute(route *model.Route) *model.Route {
	if r == nil {
		return route
	}
	redacted := route.CopyForRedaction()
	redacted.Provider = r.RedactName(ProviderName, redacted.Provider)
	redacted.Model = r.RedactName(ModelName, redacted.Model)
	redacted.API = r.RedactName(ValueName, redacted.API)
	redacted.RetentionSource = r.RedactSettingPath(redacted.RetentionSource)
	redacted.TTLSource = r.RedactSettingPath(redacted.TTLSource)
	redacted.AuthSource = r.RedactSettingPath(redacted.AuthSource)
	if redacted.SupersededBy != nil {
		redacted.SupersededBy = r.RedactRoute(redacted.SupersededBy)
	}
	return redacted
}

// RedactSession returns a redacted copy of session and its calls, or session itself if it is already redacted.
func (r *Redactor) RedactSession(session *model.Session) *model.Session {
	if r == nil || session.IsRedacted() {
		return session
	}
	redacted := session.CopyForRedaction()
	redacted.SessionID = r.RedactSessionID(session.SessionID)
	redacted.Parent = r.RedactSessionID(session.Parent)
	redacted.Key = r.RedactSessionKey(session.Key)
	redacted.Job = r.RedactName(JobName, session.Job)
	redacted.Title = r.RedactName(LabelName, session.Title)
	redacted.Channel = r.RedactName(ChannelName, session.Channel)
	r.redactRequests(redacted)
	redacted.Events = Map(session.Events, r.redactEvent)
	redacted.Runs = Map(session.Runs, r.redactRun)
	redacted.ToolLists = Map(session.ToolLists, func(list model.ToolList) model.ToolList {
		list.Names = r.RedactNames(ToolName, list.Names)
		return list
	})
	if session.Entry != nil {
		redacted.Entry = r.redactEntry(*session.Entry)
	}
	return redacted
}

// RedactSessionID redacts the session's id, agent and gateway.
func (r *Redactor) RedactSessionID(id model.SessionID) model.SessionID {
	return model.SessionID{AgentID: r.RedactAgent(id.AgentID), ID: r.RedactName(SessionName, id.ID)}
}

// redactRequests replaces the session's calls and zero-usage requests with copies on redacted routes.
func (r *Redactor) redactRequests(session *model.Session) {
	routes := map[*model.Route]*model.Route{}
	redactRoute := func(route *model.Route) *model.Route {
		if routes[route] == nil {
			routes[route] = r.RedactRoute(route)
		}
		return routes[route]
	}
	var originalBilling, redactedBilling *model.Billing // Consecutive calls share one.
	session.Calls = Map(session.Calls, func(call model.Call) model.Call {
		if call.Billing != originalBilling {
			originalBilling = call.Billing
			redactedBilling = &model.Billing{Route: redactRoute(call.Route), Rates: call.Rates}
		}
		call.Billing = redactedBilling
		return call
	})
	session.ZeroUsageRequests = Map(session.ZeroUsageRequests, func(request model.ZeroUsageRequest) model.ZeroUsageRequest {
		request.Route = redactRoute(request.Route)
		return request
	})
}

// redactEvent redacts thinking levels. The other kinds of event contain only allowlisted names.
func (r *Redactor) redactEvent(event model.SessionEvent) model.SessionEvent {
	if event.Kind == model.ThinkingEvent {
		event.From = r.RedactName(ValueName, event.From)
		event.To = r.RedactName(ValueName, event.To)
	}
	return event
}

func (r *Redactor) redactRun(run model.Run) model.Run {
	run.Channel = r.RedactName(ChannelName, run.Channel)
	run.Release = r.RedactName(ValueName, run.Release)
	run.Thinking = r.RedactName(ValueName, run.Thinking)
	return run
}

func (r *Redactor) redactEntry(entry model.SessionEntry) *model.SessionEntry {
	entry.Key = r.RedactSessionKey(entry.Key)
	entry.ParentKey = r.RedactSessionKey(entry.ParentKey)
	entry.SessionID = r.RedactName(SessionName, entry.SessionID)
	entry.Provider = r.RedactName(ProviderName, entry.Provider)
	entry.Model = r.RedactName(ModelName, entry.Model)
	entry.Title = r.RedactName(LabelName, entry.Title)
	entry.Channel = r.RedactName(ChannelName, entry.Channel)
	entry.Runtime = r.RedactName(ValueName, entry.Runtime)
	entry.File = ""
	return &entry
}

// Map returns a copy of items with redactItem applied to each. It returns nil for nil.
func Map[T any](items []T, redactItem func(T) T) []T {
	redacted := slices.Clone(items)
	for i, item := range redacted {
		redacted[i] = redactItem(item)
	}
	return redacted
}
