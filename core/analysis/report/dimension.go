package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// Dimension is an attribute by which calls are grouped.
type Dimension string

// The values of Dimension. All except Tool partition the calls.
const (
	Hour     Dimension = "hour"
	Day      Dimension = "day"
	Week     Dimension = "week"
	Month    Dimension = "month"
	Provider Dimension = "provider"
	Model    Dimension = "model"
	Agent    Dimension = "agent"
	Session  Dimension = "session"
	Job      Dimension = "job"
	Channel  Dimension = "channel"
	Trigger  Dimension = "trigger"
	Cause    Dimension = "cause"
	Origin   Dimension = "origin"
	Tool     Dimension = "tool"
)

// Dimensions lists the values of Dimension in display order.
var Dimensions = []Dimension{Day, Hour, Week, Month, Provider, Model, Agent, Session, Job, Channel, Trigger, Cause, Origin, Tool}

// The keys of calls that have no value in a dimension.
const (
	None         = "(none)"
	Unknown      = "unknown"
	Healthy      = "healthy"
	Unclassified = "unjudged"
)

var periodDimensions = map[Dimension]struct {
	getPeriod func(model.Millis) query.Period
	layout    string
}{
	Hour:  {query.GetHour, "2006-01-02T15:04"},
	Day:   {query.GetDay, time.DateOnly},
	Week:  {query.GetWeek, time.DateOnly},
	Month: {query.GetMonth, "2006-01"},
}

// IsPeriod reports whether the dimension is a time period.
func (b Dimension) IsPeriod() bool { return periodDimensions[b].getPeriod != nil }

// NeedsCauses reports whether the dimension depends on the evidence for each break.
func (b Dimension) NeedsCauses() bool { return b == Cause || b == Origin }

// keyCursor computes the key of successive calls in one dimension. It caches the key, which rarely changes.
type keyCursor struct {
	dimension Dimension
	key       string
	period    query.Period
}

// advance moves the cursor to call, and reports whether the key changed.
func (k *keyCursor) advance(session *model.Session, call *model.Call) (hasChanged bool) {
	if k.period.Contains(call.Time) {
		return false
	}
	before := k.key
	switch k.dimension {
	case Hour, Day, Week, Month:
		k.period = periodDimensions[k.dimension].getPeriod(call.Time)
		k.key = k.period.Start.Time().Format(periodDimensions[k.dimension].layout)
	case Provider:
		k.key = cmp.Or(call.Provider, Unknown)
	case Model:
		k.key = cmp.Or(call.Model, Unknown)
	case Agent:
		k.key = session.Label()
	case Session:
		k.key = getSessionKey(session.SessionID)
	case Job:
		k.key = cmp.Or(session.Job, None)
	case Channel:
		k.key = getChannelKey(session, call.Time)
	case Trigger:
		k.key = call.Trigger.String()
	case Cause:
		k.key = getCauseKey(call)
	case Origin:
		k.key = cmp.Or(call.Origin.String(), None)
	case Tool: // A call can have several tools.
	}
	return k.key != before
}

// getOriginalKey returns the key before redaction. The cursor must be positioned at ref.
func (k keyCursor) getOriginalKey(ref model.CallRef) string {
	original := ref.Original()
	if k.dimension != Tool {
		k.advance(original.Session, original.Call())
		return k.key
	}
	for i, list := range ref.Session.ToolLists {
		if nameIndex := slices.Index(list.Names, k.key); nameIndex >= 0 {
			return original.Session.ToolLists[i].Names[nameIndex]
		}
	}
	return k.key
}

func getCauseKey(call *model.Call) string {
	switch {
	case call.Cause != model.Healthy:
		return call.Cause.String()
	case call.IsClassified:
		return Healthy
	}
	return Unclassified
}

// getChannelKey returns the channel of the run at timestamp, or else of the session. Several channels can share a
// session, whose entry names only the last.
func getChannelKey(session *model.Session, timestamp model.Millis) string {
	if run := session.FindRunAt(timestamp); run != nil && run.Channel != "" && run.Covers(timestamp) {
		return run.Channel
	}
	if session.Job != "" || session.Parent.ID != "" {
		return cmp.Or(session.Channel, None)
	}
	return cmp.Or(session.Channel, Unknown)
}

func getSessionKey(session model.SessionID) string {
	if session.ID == "" || session.Gateway == "" {
		return session.ID
	}
	return session.Gateway + "/" + session.ID
}
