package model_test

import (
	"testing"

	"github.com/warmtop/warmtop/model"
)

func TestSessionName_ByKeyJobAndLabel(t *testing.T) {
	const id = "91bd0a8b-1306-4937-baed-db04e0707d78"
	for expected, session := range map[string]model.Session{
		"ops":                   {Key: "agent:ops:main", Title: "x"},
		"ops:digest":            {Key: "agent:ops:cron:" + id, Job: "digest", Title: "Cron: digest"},
		"ops:survey":            {Key: "agent:ops:subagent:" + id, Title: "survey"},
		"ops:subagent:91bd0a8b": {Key: "agent:ops:subagent:" + id},
		"ops:telegram:5550123":  {Key: "agent:ops:telegram:5550123"},
	} {
		session.Agent = "ops"
		session.ID = id
		_, suffix := model.SplitKey(session.Key)
		redacted := session.CopyForRedaction()
		redacted.Key, redacted.Job, redacted.Title = "agent:a:id-1", "", ""
		if session.Name() != expected || !session.HasName("ops:"+suffix) || !redacted.HasName(expected) || redacted.Original().Key != session.Key {
			t.Errorf("expected %s, got %s (redacted: %s)", expected, session.Name(), redacted.Name())
		}
	}
}
