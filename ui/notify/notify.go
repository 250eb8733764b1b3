// Package notify delivers alerts through the configured channels: bell, terminal notification and command.
package notify

import (
	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
)

// Notification is the JSON and text form of an alert.
type Notification struct {
	Time       model.Millis            `json:"time"`
	Kind       alert.Kind              `json:"kind"`
	Gateway    string                  `json:"gateway,omitempty"`
	Agent      model.Optional[string]  `json:"agent"`
	SessionKey model.Optional[string]  `json:"sessionKey"`
	SessionID  model.Optional[string]  `json:"sessionId"`
	Message    string                  `json:"message"`
	USD        model.Optional[float64] `json:"usd"`
	Tokens     model.Optional[int64]   `json:"tokens"`
	Cause      model.Optional[string]  `json:"cause"`
	Origin     model.Optional[string]  `json:"origin"`
}

// NewNotification formats fired, with names redacted by redactor, which may be nil.
func NewNotification(fired alert.Alert, redactor *redact.Redactor) Notification {
	fired.Agent = redactor.RedactAgent(fired.Agent)
	if fired.Session != nil {
		fired.Session = redactor.RedactSession(fired.Session)
	}
	notification := Notification{
		Time:    fired.Time,
		Kind:    fired.Kind,
		Gateway: fired.Agent.Gateway,
		Agent:   model.NonZero(fired.Agent.Agent),
		Message: present.DescribeAlert(fired),
		USD:     fired.USD,
		Tokens:  fired.Tokens,
	}
	if fired.Session != nil {
		notification.SessionKey = fired.Session.DisplayKey()
		notification.SessionID = model.Some(fired.Session.ID)
	}
	if fired.Kind == alert.CostlyBreak || fired.Kind == alert.RepeatedBreaks {
		call := &fired.Session.Calls[fired.BreakIndex]
		notification.Cause = model.NonZero(call.Cause.String())
		notification.Origin = model.NonZero(call.Origin.String())
	}
	return notification
}
