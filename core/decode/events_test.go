package decode_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

func formatAssistantRow(second, prompt int, blocks ...string) string {
	return fmt.Sprintf(`{"type":"message","message":{"role":"assistant","content":[%s],"timestamp":%d,"usage":{"input":%d,"output":10}}}`,
		strings.Join(blocks, ","), 1790000000000+1000*second, prompt)
}

func formatToolCall(name, arguments string) string {
	return fmt.Sprintf(`{"type":"toolCall","name":%q,"arguments":%s}`, name, arguments)
}

func formatUserRow(text string) string {
	return fmt.Sprintf(`{"type":"message","message":{"role":"user","content":%q,"timestamp":1790000000000}}`, text)
}

func TestTranscript_WorkspaceEditEvents(t *testing.T) {
	const header = `{"type":"session","id":"s","cwd":"/home/a/workspace"}`
	for call, expected := range map[string]string{
		formatToolCall("write", `{"path":"MEMORY.md"}`):                                                       "MEMORY.md",
		formatToolCall("edit", `{"old":"x","file_path":"/home/a/workspace/SOUL.md"}`):                         "SOUL.md",
		formatToolCall("edit", `{"path":"~/workspace/USER.md"}`):                                              "USER.md",
		formatToolCall("write", `{"path":"skills/tide/SKILL.md"}`):                                            "SKILL.md",
		formatToolCall("tool_call", `{"id":"openclaw:core:write","args":{"path":"./AGENTS.md"}}`):             "AGENTS.md",
		formatToolCall("apply_patch", `{"input":"*** Begin Patch\n*** Update File: USER.md\n*** End Patch"}`): "USER.md",
		formatToolCall("write", `{"path":"/home/a/project/AGENTS.md"}`):                                       "",
		formatToolCall("write", `{"path":"memory/2026-10-05.md"}`):                                            "",
		formatToolCall("read", `{"path":"MEMORY.md"}`):                                                        "",
		formatToolCall("write", `"[Truncated]"`):                                                              "",
	} {
		// The second reply is a copy of the first, as a rewrite stores it.
		var actual string
		for _, event := range decodeTranscript(t, nil, header, formatAssistantRow(1, 100, call), formatAssistantRow(1, 100, call)).Events {
			actual += event.To
		}
		if actual != expected {
			t.Errorf("%s: got %q, expected %q", call, actual, expected)
		}
	}
}

func TestTranscript_ParallelToolResultSizes(t *testing.T) {
	result := func(size int) string {
		return `{"type":"message","message":{"role":"toolResult","content":[{"text":"` + strings.Repeat("x", size) + `"}],"details":"` + strings.Repeat("y", 9000) + `"}}`
	}
	records := decodeTranscript(t, nil, formatAssistantRow(1, 1000, formatToolCall("read", "{}"), formatToolCall("tool_call", `{"id":"exec"}`)), result(30_000), result(10_000), formatAssistantRow(2, 11_010))
	session := model.Session{ToolCalls: records.ToolCalls, Calls: []model.Call{{Request: &records.Requests[0]}, {Request: &records.Requests[1]}}}
	actual := session.GetToolUses(0)
	if len(actual) != 2 || actual[1].Name != "exec" || actual[0].Tokens/100 != 74 || actual[1].Tokens/100 != 25 || session.GetToolUses(1) != nil {
		t.Errorf("tool uses = %+v, expected read and exec with 75%% and 25%% of the growth", actual)
	}
}

func TestTranscript_CommandsAndJobsWithoutText(t *testing.T) {
	records := decodeTranscript(t, nil, formatUserRow("[cron:42 morning digest] Sum up"), formatUserRow("/model my-secret"), formatUserRow("/etc/passwd is a file"))
	if expected := []model.SessionEvent{{Time: 1790000000000, Kind: model.CommandEvent, To: "/model"}}; records.Job != "morning digest" || !slices.Equal(records.Events, expected) {
		t.Errorf("job = %q and events = %+v, expected morning digest and %+v", records.Job, records.Events, expected)
	}
}

func TestTranscript_SubagentResultStartsTurn(t *testing.T) {
	inRun := func(second int, run string) string {
		return strings.Replace(formatAssistantRow(second, 100), `"usage"`, `"__openclaw":{"runId":"`+run+`"},"usage"`, 1)
	}
	var actual []string
	for _, request := range decodeTranscript(t, nil, formatUserRow("hi"), inRun(1, "a"), inRun(2, "announce:1"), inRun(3, "announce:1"), inRun(4, "announce:2")).Requests {
		actual = append(actual, fmt.Sprint(request.Trigger, request.Flags.Has(model.OpensTurn)))
	}
	if expected := []string{"unknown true", "announce true", "announce false", "announce true"}; !slices.Equal(actual, expected) {
		t.Errorf("unexpected result %q", actual)
	}
}

func TestMessagePreviews_SkipMetadata(t *testing.T) {
	var previews decode.MessagePreviews
	previews.AddLine([]byte(formatUserRow("System: a job ended\nSender (untrusted metadata):\n```json\n{\"name\":\"Ada\"}\n```\n\nWater the beans\nand more")))
	if actual := previews.FindLast(0, 1790000000000); actual != "Water the beans" || previews.FindLast(1790000000000, 1790000009000) != "" {
		t.Errorf("unexpected result %q", actual)
	}
}
