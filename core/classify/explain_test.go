package classify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

func newPair(before, after model.RequestStructure) classify.RequestPair {
	return classify.RequestPair{Before: model.RequestStructures{&before}, After: model.RequestStructures{&after}}
}

// explainBreak returns the explanation of a break that was classified with cause.
func explainBreak(cause model.Cause, pair classify.RequestPair, isRedacted bool) classify.Explanation {
	billing := &model.Billing{Route: &model.Route{}}
	session := &model.Session{Calls: []model.Call{
		{Request: &model.Request{Time: 1000}, Billing: billing},
		{Request: &model.Request{Time: 9000}, Billing: billing, Turn: 1, Cause: cause, Break: &model.BreakDetails{RequestChanges: pair.Compare()}},
	}}
	var secrets sanitize.Secrets
	secrets.Add("password", "open-sesame")
	resolver := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: &gatewayconfig.Config{Secrets: secrets}})
	if isRedacted {
		redactor := redact.New(func() []byte { return []byte("key") })
		session, resolver = redactor.RedactSession(session), resolver.Redact(redactor)
	}
	return classify.Explain(model.CallRef{Session: session, Index: 1}, pair, resolver)
}

func TestRequestPairCompare_SourcePrecedence(t *testing.T) {
	text := func(memory, date string) model.RequestStructure {
		return model.RequestStructure{SystemText: "## /w/MEMORY.md\n" + memory + "\n" + decode.CacheBoundary + "\nCurrent date: " + date}
	}
	digests := func(d model.Digests) model.RequestStructure { return model.RequestStructure{Digests: d} }
	masked := text("a", "1")
	masked.System = 5
	remasked := masked
	remasked.System = 7
	for name, test := range map[string]struct {
		before, after          model.RequestStructure
		system, prefix, suffix model.Difference
		parts                  string
	}{
		"a file":           {text("a", "1"), text("b", "1"), model.Changed, model.Changed, model.Same, "MEMORY.md"},
		"the date":         {text("a", "1"), text("a", "2"), model.Changed, model.Same, model.Changed, ""},
		"masked text":      {masked, remasked, model.Changed, model.NotKnown, model.NotKnown, ""},
		"equal sizes":      {digests(model.Digests{SystemChars: 9}), digests(model.Digests{SystemChars: 9}), model.SameSize, 0, 0, ""},
		"no suffix digest": {digests(model.Digests{Prefix: 1, System: 1}), digests(model.Digests{Prefix: 1, System: 2}), model.Changed, model.Same, model.Changed, ""},
		"one side unknown": {text("a", "1"), model.RequestStructure{}, 0, 0, 0, ""},
	} {
		pair := newPair(test.before, test.after)
		if actual := pair.Compare(); actual.System != test.system || actual.Prefix != test.prefix || actual.Suffix != test.suffix ||
			strings.Join(model.ListSectionNames(actual.Sections), " ") != test.parts {
			t.Errorf("%s: changes = %+v, expected %+v", name, actual, test)
		}
	}
}

func TestExplain_HistoryEditKinds(t *testing.T) {
	for kind, messages := range map[string][2]model.Message{
		"replaced image":     {{Role: "user", ImageCount: 1}, {Role: "user", Chars: 50}},
		"dropped thinking":   {{Role: "assistant", ThinkingBlockCount: 1}, {Role: "assistant"}},
		"dropped heartbeat":  {{Role: "user", IsHeartbeat: true}, {Role: "user"}},
		"stripped metadata":  {{Role: "user", Chars: 400}, {Role: "user", Chars: 30}},
		"pruned tool result": {{Role: "toolResult", Chars: 9000}, {Role: "toolResult", Chars: 3000}},
	} {
		// The first message's fingerprint changes too, though nothing that the provider sees does.
		same := model.Message{Role: "user", Chars: 7}
		actual := explainBreak(model.HistoryEdit, newPair(
			model.RequestStructure{Messages: []model.Message{same, messages[0]}, Fingerprints: []uint64{1, 2, 3}},
			model.RequestStructure{Messages: []model.Message{same, messages[1]}, Fingerprints: []uint64{8, 9, 3}}), false)
		if actual.History.Edit.Value != kind || actual.History.Message.Value != 2 {
			t.Errorf("expected %s, got %+v", kind, actual.History)
		}
	}
}

func TestExplain_RedactsToolNames(t *testing.T) {
	pair := newPair(model.RequestStructure{ToolList: []model.PromptSection{{Name: "exec", Digest: 1}}},
		model.RequestStructure{ToolList: []model.PromptSection{{Name: "exec", Digest: 2}, {Name: "mail-ada__send", Digest: 3}}})
	for _, isRedacted := range []bool{false, true} {
		actual := explainBreak(model.ToolsChange, pair, isRedacted).Tools
		if !slices.Equal(actual.Redefined, []string{"exec"}) || len(actual.Added) != 1 || (actual.Added[0] == "mail-ada__send") == isRedacted {
			t.Errorf("redacted %v: changes = %+v, expected exec redefined and one tool added", isRedacted, actual)
		}
	}
}

func TestAddDiff_MaskedAndOnRequest(t *testing.T) {
	pair := newPair(model.RequestStructure{SystemText: "## /w/USER.md\n## Ada\nold\n"}, model.RequestStructure{SystemText: "## /w/USER.md\n## Ada\nsay open-sesame\n"})
	plain, redacted := explainBreak(model.SystemPrefix, pair, false), explainBreak(model.SystemPrefix, pair, true)
	if plain.System.Diff != nil || !slices.Equal(plain.System.Sections, []string{"USER.md"}) {
		t.Errorf("change = %+v, expected USER.md and no diff", plain.System)
	}
	plain.AddDiff(pair)
	redacted.AddDiff(pair)
	if expected := []string{"@ USER.md", " ## Ada", "-old", "+say [masked]"}; !slices.Equal(plain.System.Diff, expected) || redacted.System.Diff != nil {
		t.Errorf("diff = %q, redacted %q; expected %q and none", plain.System.Diff, redacted.System.Diff, expected)
	}
}
