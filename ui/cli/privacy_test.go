package cli_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

// listCommandLines returns each one-shot command in each output format. It finds the commands in the help, so new
// ones are included.
func listCommandLines(h *testHome) (commandLines []string) {
	forms := map[string][]string{
		"status":  {"--format line", "--format full", "--format today", "--format {{.|json}}"},
		"context": {"--all --detail"},
		"why":     {"--limit 0"},
	}
	for by := range strings.FieldsSeq("agent session model trigger cause origin job channel tool day,tool") {
		forms["report"] = append(forms["report"], "--by "+by)
	}
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+) {2,}[A-Z]`).FindAllStringSubmatch(h.mustRun("--help"), -1) {
		command := match[1]
		if slices.Contains([]string{"watch", "demo", "forget", "help", "completion"}, command) {
			continue
		}
		help := h.mustRun(command, "--help")
		for _, form := range append([]string{""}, forms[command]...) {
			commandLines = append(commandLines, command+" "+form)
			for _, output := range []string{"--json", "--csv"} {
				if strings.Contains(help, "  "+output+" ") && !strings.Contains(form, "--format") {
					commandLines = append(commandLines, command+" "+form+" "+output)
				}
			}
		}
	}
	if len(commandLines) < 40 {
		h.Fatalf("expected at least 40 command lines, got %q", commandLines)
	}
	return commandLines
}

func (h *testHome) captureOutput(commandLine string) string {
	h.Helper()
	stdout, stderr, _ := h.runCommand(strings.Fields(commandLine)...)
	if stdout == "" {
		h.Errorf("%s prints nothing: %s", commandLine, stderr)
	}
	return stdout + stderr
}

func TestOutput_ExcludesSecretsEscapesAndText(t *testing.T) {
	const key, password, conversationText, escape = "sk-ant-api03-Zm9vYmFyYmF6cXV4", "tr0ub4dor", "a private remark", "\x1b]0;owned\a\u009b2J\u202e"
	h := newTestHome(t)
	gateway := h.newGateway(demo.Options{
		Agents:     []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short}},
		SQLite:     true,
		Trace:      true,
		Trajectory: true,
		Reports:    true,
	})
	chat := gateway.NewChat("main", "telegram:5550123"+escape)
	chat.RunTurn(atMinute(57), demo.Turn{Text: conversationText + key, Results: []int{2000}})
	chat.Files["USER.md"] += "Nickname Skip" + escape + "\n" + key + "\npassword: " + password + "\nuse " + demo.Secret + ", pw7 and nas-login\n"
	chat.Tools = append(chat.Tools, "tool"+escape)
	chat.RunTurn(atMinute(58), demo.Turn{Text: conversationText + " " + key})
	h.writeFile(".openclaw/.env", "PROXY_TOKEN=from-the-dot-env\nnot a variable\nNAS=nas-login\n")
	h.writeGatewayConfig(`gateway: {token: "` + demo.Secret + `", auth: {password: "pw7"}}, agents: {defaults: {params: {cacheRetention: "${PROXY_TOKEN}"}}}`)
	secrets := []string{key, password, demo.Secret, "from-the-dot-env", "pw7", "nas-login", "\x1b", "\a", "\u009b", "\u202e", `\u001b`}
	assertClean := func(commandLine string, forbidden ...string) string {
		output := h.captureOutput(commandLine)
		for _, text := range append(forbidden, secrets...) {
			if strings.Contains(output, text) {
				t.Errorf("%s shows %q", commandLine, text)
			}
		}
		return output
	}
	for _, commandLine := range listCommandLines(h) {
		assertClean(commandLine, conversationText, "Nickname")
	}
	h.assertContains(assertClean("why --text"), "Nickname Skip", "[masked]")
	assertClean("why --text --json")
}

// writeCanaryState writes a state directory in which every user-defined name contains "canary".
func writeCanaryState(h *testHome, dir string) {
	const agent, route = "canary-agent", "canary-host//home/canary/q.gguf"
	h.writeFile(dir+"/openclaw.json", `{meta: {lastTouchedVersion: "2026.7.1-canary"}, session: {mainKey: "canary"},
		models: {providers: {"canary-host": {api: "anthropic-messages", baseUrl: "http://canary.example", models: [{id: "/home/canary/q.gguf", cost: {input: 3, output: 9}}]}}},
		agents: {defaults: {models: {"canary/unused": {params: {cacheRetention: "canary"}}, "`+route+`": {params: {cacheRetention: "short"}}}},
		list: [{id: "`+agent+`", model: "`+route+`", workspace: "/home/canary/${CANARY_HOME}", heartbeat: {every: "30m", model: "canary/small", session: "canary-beat"}},
			{id: "canary-idle", model: "anthropic/claude-opus-4-6", params: {cacheRetention: "long"}}]}}`)
	sessions := dir + "/agents/" + agent + "/sessions/"
	report := `"systemPromptReport":{"generatedAt":5,"systemPrompt":{"chars":90000},"skills":{"promptChars":9000,"entries":[{"name":"canary-skill","blockChars":9000}]},` +
		`"injectedWorkspaceFiles":[{"name":"canary.md","path":"/home/canary/canary.md","rawChars":31000,"injectedChars":20000,"truncated":true}],` +
		`"tools":{"entries":[{"name":"canary__send","schemaChars":4000}]}}`
	var entries []string
	for i, rest := range []string{"canarychat:direct:+1555canary", "cron:canary-job", "subagent:canary", "canary-beat"} {
		id, key := fmt.Sprint("canary-topic-", i), "agent:"+agent+":"+rest
		entries = append(entries, fmt.Sprintf(`%q:{"sessionId":%q,"label":"canary label %d","lastChannel":"canarychat","spawnedBy":"agent:%s:canary-beat",`+
			`"authProfileOverride":"canary@example.com",%s}`, key, id, i, agent, report))
		var transcript, trajectory strings.Builder
		for turn, userText := range []string{"canary", "[cron:canary-job canary name] go", "canary", "[OpenClaw heartbeat poll]", "canary"} {
			timestamp, name := atMinute(float64(i+[]int{0, 1, 2, 33, 50}[turn])), []string{"/home/canary/q.gguf", "canary-2"}[turn/4]
			writeMessage := func(message string, values ...any) {
				fmt.Fprintf(&transcript, `{"type":"message","timestamp":%q,"message":{`+message+"}}\n", append([]any{timestamp}, values...)...)
			}
			fmt.Fprintf(&transcript, `{"type":"thinking_level_change","timestamp":%q,"thinkingLevel":"canary%d"}`+"\n", timestamp, turn/2)
			writeMessage(`"role":"user","content":%q`, userText)
			writeMessage(`"role":"assistant","provider":"canary-host","api":"anthropic-messages","model":%q,"timestamp":%d,"stopReason":"toolUse",`+
				`"content":[{"type":"toolCall","name":"canary__send","arguments":{"path":"canary.md"}}],"usage":{"input":5,"output":9,"cacheWrite":%d}`,
				name, int64(timestamp), 90_000+1000*turn+i)
			writeMessage(`"role":"toolResult","toolName":"canary__send","content":%q`, strings.Repeat("canary ", 3000))
			for _, event := range [][2]string{
				{"session.started", `"trigger":"user","toolCount":1,"messageProvider":"canarychat","messageChannel":"canarychat"`},
				{"context.compiled", fmt.Sprintf(`"systemPrompt":"Hello\n## /home/canary/TOOLS.md\n## clients/canary.md\n# canary %d\n",`+
					`"tools":[{"name":"canary__tool%d","description":"canary","parameters":{}}]`, turn, turn/2)},
				{"model.completed", ""},
			} {
				fmt.Fprintf(&trajectory, `{"traceSchema":"openclaw-trajectory","type":%q,"ts":%q,"sessionId":%q,"sessionKey":%q,"runId":"canary%d","data":{%s}}`+"\n",
					event[0], timestamp, id, key, turn, event[1])
			}
		}
		h.writeFile(sessions+id+".jsonl", transcript.String()+`{"type":"canary"}`+"\n")
		h.writeFile(sessions+id+".trajectory.jsonl", trajectory.String())
	}
	h.writeFile(sessions+"sessions.json", "{"+strings.Join(entries, ",")+"}")
	h.writeFile(sessions+"canary.jsonl.bak-1-2", "")
}

func TestHideAndShare_RedactUserDefinedNames(t *testing.T) {
	h := newTestHome(t)
	writeCanaryState(h, "canary-one")
	writeCanaryState(h, "canary-two")
	h.writeUserConfig(fmt.Sprintf("paths: [%q, %q]\nbudgets: {agents: {canary-typo: 1}}\nprices: {canary/none: {input: 1}}",
		filepath.Join(h.dir, "canary-one"), filepath.Join(h.dir, "canary-two")))
	namePattern := regexp.MustCompile(`(?i).{0,60}(canary|` + regexp.QuoteMeta(h.dir) + `).{0,30}`)
	if stdout, _, _ := h.runCommand("status"); !namePattern.MatchString(stdout) {
		t.Fatalf("the names are missing even without --hide:\n%s", stdout)
	}
	commandLines := []string{"why --share"}
	for _, commandLine := range listCommandLines(h) {
		commandLines = append(commandLines, commandLine+" --hide")
	}
	for _, commandLine := range commandLines {
		if match := namePattern.FindString(h.captureOutput(commandLine)); match != "" {
			t.Errorf("%s shows %q", commandLine, match)
		}
	}
	// Redaction must change only names.
	extractNumbers := func(commandLine string) []string {
		stdout, _, _ := h.runCommand(strings.Fields(commandLine)...)
		match := regexp.MustCompile(`"\w+": ?(-?\d[\d.e-]*|true|false)`).FindAllString(stdout, -1)
		slices.Sort(match)
		return match
	}
	for _, commandLine := range []string{"status", "calls", "context --all", "report --by session", "report --by model", "doctor", "check"} {
		if plain, hidden := extractNumbers(commandLine+" --json"), extractNumbers(commandLine+" --json --hide"); len(plain) == 0 || !slices.Equal(plain, hidden) {
			t.Errorf("%s: expected the same numbers with --hide:\n%s\n%s", commandLine, plain, hidden)
		}
	}
}

func TestHide_FiltersMatchOriginalNames(t *testing.T) {
	h := newTestHome(t)
	gateway := h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "alice", Model: demo.Opus, Retention: model.Short}}})
	gateway.NewChat("alice", "telegram:5550123").RunTurn(atMinute(58), demo.Turn{})
	for _, filter := range []string{"--session alice:telegram:5550123", "--agent alice"} {
		if calls := h.runJSONLines(strings.Fields("calls --hide " + filter)...); joinField(calls, "sessionKey") != "-" {
			t.Errorf("%s: got %v", filter, calls)
		}
	}
}
