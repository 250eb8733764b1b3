package discovery_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/watcher/discovery"
)

func TestLoadConfig_FallsBackToLastGood(t *testing.T) {
	stateDir := &discovery.StateDirectory{Root: t.TempDir()}
	var loaded *discovery.LoadedConfig
	for _, step := range []struct {
		file, text string
		// isNewProcess discards the previous config, as a one-shot command does.
		isNewProcess     bool
		scope, readError string
	}{
		{file: "openclaw.json", text: `{session: {`, readError: "not valid JSON5"},
		{file: "openclaw.json", text: `{session: {scope: "one"}}`, scope: "one"},
		{file: "openclaw.json", text: `{session: {`, scope: "one", readError: "last good"},
		{file: "openclaw.json", text: " ", scope: "one", readError: "last good"},
		{file: "openclaw.json", scope: "one", readError: "gone"},
		{file: "openclaw.json", text: `{$include: "part"}`, scope: "one", readError: "last good"},
		{file: "part", text: `{session: {scope: "two"}}`, scope: "two"},
		{file: "openclaw.json", text: `{,`, isNewProcess: true, readError: "not valid JSON5"},
		{file: "openclaw.json.last-good", text: `{$include: "part"}`, isNewProcess: true, scope: "two", readError: "last good"},
	} {
		path := filepath.Join(stateDir.Root, step.file)
		err := os.WriteFile(path, []byte(step.text), 0o600)
		if step.text == "" {
			err = os.Remove(path)
		}
		if err != nil {
			t.Fatal(err)
		}
		if loaded != nil && !loaded.IsStale() {
			t.Errorf("%+v: expected IsStale", step)
		}
		if step.isNewProcess {
			loaded = nil
		}
		loaded = stateDir.LoadConfig(loaded)
		var messages string
		for _, readError := range loaded.ReadErrors {
			messages += readError.Message
		}
		if loaded.Config.Session.Scope != step.scope || loaded.IsFound != (step.scope != "") ||
			!strings.Contains(messages, step.readError) || (messages == "") != (step.readError == "") {
			t.Errorf("%+v: got %q with %q", step, loaded.Config.Session.Scope, messages)
		}
	}
}
