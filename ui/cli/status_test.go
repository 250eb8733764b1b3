package cli_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

func newThreeCallHome(t *testing.T) *testHome {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{minute: 55, input: 5, write: 10_000}, callSpec{minute: 57, input: 6, read: 10_000, write: 2000},
		callSpec{minute: 58, input: 7, read: 12_000, loop: true})
	return h
}

func TestStatus_NonZeroLiveValuesOverride(t *testing.T) {
	freshEntry := fmt.Sprintf(`"updatedAt":%d,`, int64(atMinute(59)))
	fallback := jsonObject{
		"input":       7,
		"output":      100,
		"cacheRead":   12_000,
		"cacheWrite":  0,
		"hitRate":     12_000.0 / 12_007,
		"model":       "claude-opus-4-6",
		"contextUsed": 12_007,
		"total":       12_107,
	}
	for name, test := range map[string]struct {
		entry    string
		expected jsonObject
	}{
		"zeros":             {freshEntry + `"inputTokens":0,"cacheRead":0,"totalTokens":0`, fallback},
		"an older entry":    {fmt.Sprintf(`"updatedAt":%d,"inputTokens":99,"totalTokens":90000`, int64(atMinute(56))), fallback},
		"an earlier turn's": {freshEntry + `"inputTokens":5,"outputTokens":100,"cacheWrite":10000`, fallback},
		"a stale size":      {freshEntry + `"totalTokens":90000,"totalTokensFresh":false`, fallback},
		"a sum as the size": {freshEntry + `"totalTokens":24013`, jsonObject{"contextUsed": 12_007}},
		"no time": {
			`"cacheWrite":55,"totalTokens":13000,"contextTokens":50000`,
			jsonObject{
				"cacheWrite":       55,
				"cacheWriteSource": "live",
				"inputSource":      "transcript",
				"contextUsed":      13_000,
				"contextLimit":     50_000,
			},
		},
		"the turn's totals": {
			freshEntry + `"inputTokens":13,"outputTokens":200`,
			jsonObject{
				"input":       13,
				"inputSource": "turn",
				"hitRate":     12_000.0 / 12_007,
				"costUsd":     (13*5 + 200*25 + 22_000*0.5 + 2000*6.25) / 1e6,
			},
		},
	} {
		h := newThreeCallHome(t)
		h.writeSessionEntry(test.entry)
		h.assertFields(name, h.getFirstCard(), test.expected)
	}
}

func TestStatus_OnlyPerCallTraceResultIsLive(t *testing.T) {
	for options, expected := range map[string]int{
		`"cacheRead":22000`: 12_000, `"requestIndex":1,"input":8,"cacheRead":12500`: 12_500,
	} {
		h := newThreeCallHome(t)
		h.writeFile(".openclaw/logs/cache-trace.jsonl",
			fmt.Sprintf(`{"ts":%q,"sessionId":"s","stage":"cache:result","options":{%s}}`+"\n", atMinute(59), options))
		h.assertFields(options, h.getFirstCard(), jsonObject{"cacheRead": expected, "output": 100})
	}
}

func TestStatus_UnknownValuesAreNull(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{minute: 58, route: "litellm/team", noOutput: true})
	h.assertFields("no usage", h.getFirstCard(), jsonObject{
		"input":       nil,
		"hitRate":     nil,
		"costUsd":     nil,
		"contextUsed": nil,
		"cache":       "unknown",
		"expiresAt":   nil,
		"sessionKey":  nil,
		"session":     "main Oct 5 09:58",
	})
	h.assertContains(h.mustRun("status"), "reports no usage")
	h.assertFields("its total", h.runJSON("report").getObject("total"), jsonObject{"calls": 0, "costUsd": nil})
}

func TestStatus_ContextAfterCompaction(t *testing.T) {
	for field, expected := range map[string]jsonObject{
		`,"tokensAfter":3000`: {"contextUsed": 3000, "contextIsLowerBound": true}, "": {"contextUsed": nil},
	} {
		h := newThreeCallHome(t)
		h.writeFile(".openclaw/agents/main/sessions/s.jsonl.reset.x",
			fmt.Sprintf(`{"type":"compaction","timestamp":%q%s}`, atMinute(59), field))
		h.assertFields(field, h.getFirstCard(), expected)
	}
}

func TestStatus_TTLPrecedence(t *testing.T) {
	h := newThreeCallHome(t)
	h.assertFields("by default", h.getFirstCard(), jsonObject{
		"cache": "warm", "ttlSeconds": 300, "expiresAt": atMinute(63), "nextWarmUsd": 0.006, "nextColdUsd": 0.075,
	})
	h.assertFields("later", h.getFirstCard("--at", atMinute(63).String()), jsonObject{"cache": "cold"})
	h.assertFields("earlier", h.getFirstCard("--at", atMinute(56).String()), jsonObject{"cacheWrite": 10_000, "expiresAt": atMinute(60)})
	h = newTestHome(t)
	h.writeTranscript("s", callSpec{minute: 50, write: 9000, extra: `,"cacheWrite1h":9000`}, callSpec{minute: 51, read: 9000})
	h.assertFields("a one-hour write", h.getFirstCard(), jsonObject{"ttlSeconds": 3600, "retention": "long", "ttlSource": "recorded for the run"})
	h = newTestHome(t)
	h.writeTranscript("s", callSpec{minute: 50, input: 9000, read: 2048, route: "openai/gpt-5.4"})
	h.assertFields("no promise", h.getFirstCard(), jsonObject{"ttlSeconds": 600, "ttlSource": "estimate"})
	h.writeUserConfig("ttls: {openai: 20m}")
	h.assertFields("the user's own", h.getFirstCard(), jsonObject{"ttlSeconds": 1200})
}

func TestStatus_InferredLongTTLSpansSessions(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("a", callSpec{minute: 0, write: 9000}, callSpec{minute: 20, read: 9000, write: 100})
	h.writeTranscript("s", callSpec{minute: 21, write: 9000}, callSpec{minute: 55, write: 9200})
	h.assertFields("after the hit", h.getFirstCard("--at", atMinute(30).String()), jsonObject{"sessionId": "s", "ttlSeconds": 3600, "cache": "warm"})
	h.assertFields("after the lapse", h.getFirstCard(), jsonObject{"ttlSeconds": 300})
	h.assertFields("the lapse", h.runJSONLines("calls")[3], jsonObject{"cause": "ttl-expired", "costUsd": (9200*6.25 + 100*25) / 1e6})
}

func TestStatus_HeartbeatRefreshRequiresChatRead(t *testing.T) {
	for read, expected := range map[int]jsonObject{
		20_000: {"cache": "warm", "expiresAt": atMinute(115), "heartbeatEffect": "in time", "nextHeartbeatAt": atMinute(110)},
		9000:   {"cache": "cold", "expiresAt": atMinute(60), "heartbeatEffect": "not warming"},
	} {
		h := newTestHome(t)
		h.now = atMinute(61)
		h.writeGatewayConfig(`agents: {defaults: {params: {cacheRetention: "long"}, heartbeat: {every: "55m"}}}`)
		h.writeTranscript("s", callSpec{write: 20_000},
			callSpec{minute: 55, read: read, write: 20_100 - read, prompt: "[OpenClaw heartbeat poll]"})
		h.assertFields(fmt.Sprint("reading ", read), h.getFirstCard(), expected)
	}
}

func TestStatus_NextHeartbeatFromCronTable(t *testing.T) {
	h := newTestHome(t)
	h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short, Heartbeat: 30 * time.Minute}}}).NewChat("main", "main").RunTurn(atMinute(58), demo.Turn{})
	db, err := sql.Open("sqlite", h.writeFile(".openclaw/state/openclaw.sqlite", ""))
	requireNoError(t, err)
	_, err = db.Exec(`CREATE TABLE cron_jobs (declaration_key, payload_kind, enabled, state_json);
		INSERT INTO cron_jobs VALUES ('heartbeat:main', 'heartbeat', 1, json_object('nextRunAtMs', ?))`, int64(atMinute(77)))
	requireNoError(t, errors.Join(err, db.Close()))
	h.assertFields("the table", h.getFirstCard(), jsonObject{
		"nextHeartbeatAt": atMinute(77), "nextHeartbeatIsExact": true, "heartbeatEffect": "too late",
	})
}

func TestStatus_FormatPresets(t *testing.T) {
	h := newThreeCallHome(t)
	h.writeSessionEntry(`"updatedAt":1`)
	for format, expected := range map[string]string{
		"line": "main warm 3:00 · 92% hit · ~$0.03\n", "tokens": "main 7 in · 100 out · 12000 read · 0 write\n",
		"full":                              "main claude-opus-4-6 · warm 3:00 · 7 in · 100 out · 12000 read · 0 write · 92% hit · 12k/1M · ~$0.03\n",
		"{{.Cache}} {{brief .ContextUsed}}": "warm 12k\n",
		"today":                             "main warm 3:00 · today ~$0.09\n",
		"{{usd .Today.CostUSD}} {{usd .Today.WastedUSD}}": "$0.09 $0.00\n",
	} {
		if actual := h.mustRun("status", "--format", format); actual != expected {
			t.Errorf("%s: got %q", format, actual)
		}
	}
	if h.mustRun() != h.mustRun("status") {
		t.Error("expected the root command to print status when stdout is not a terminal")
	}
}

func TestStatus_TemplateExposesOnlyDocumentedFields(t *testing.T) {
	h := newThreeCallHome(t)
	h.writeFile(".openclaw/agents/main/sessions/sessions.json", `{"agent:main:whatsapp:direct:+15550001111":{"sessionId":"s"}}`)
	for format, isAllowed := range map[string]bool{
		"{{.}}": true, `{{printf "%#v" .}}`: true, "{{json .}}": true, "{{.Session.Key}}": false, "{{.Route}}": false, "{{.card}}": false,
	} {
		if stdout, stderr, status := h.runCommand("status", "--hide", "--format", format); (status == 0) != isAllowed || strings.Contains(stdout+stderr, "555000") {
			t.Errorf("%s: status %d: %s%s", format, status, stdout, stderr)
		}
	}
}

func TestStatus_QuotaFailureIsNotFatal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the fake openclaw command is a shell script")
	}
	h := newThreeCallHome(t)
	program := h.writeFile("openclaw", "#!/bin/sh\n[ \"$1\" = hang ] && sleep 600\n"+
		`echo '{"usage":{"providers":[{"provider":"anthropic","displayName":"Claude","windows":[{"label":"5h","usedPercent":38,"resetAt":`+fmt.Sprint(int64(atMinute(150)))+`}]}]}}'`)
	requireNoError(t, os.Chmod(program, 0o700))
	h.writeUserConfig("quota: {command: [" + program + "]}")
	h.assertContains(h.mustRun("status", "--quota"), "Claude 5h 62% left, resets in 1h30m")
	if strings.Contains(h.mustRun("status"), "left") {
		t.Error("expected no quota without --quota")
	}
	for command, expected := range map[string]string{
		program + ", hang": "did not finish", "sh, -c, 'echo Pass --agent >&2; exit 1'": "sh failed: Pass --agent",
		"no-such-program": "not on the PATH",
	} {
		timeout := map[bool]string{true: "100ms", false: "1m"}[strings.HasSuffix(command, "hang")]
		h.writeUserConfig("quota: {timeout: " + timeout + ", command: [" + command + "]}")
		stdout, stderr, status := h.runCommand("status", "--quota")
		h.assertContains(stdout+stderr, "warm 3:00", expected)
		if status != 0 {
			t.Errorf("status %d", status)
		}
	}
}

func TestDocumentationExamples(t *testing.T) {
	readExample := func(fileName, language string) string {
		text, err := os.ReadFile("../../docs/" + fileName)
		requireNoError(t, err)
		_, block, _ := strings.Cut(string(text), "```"+language+"\n")
		block, _, _ = strings.Cut(block, "```")
		return block
	}
	h := newThreeCallHome(t)
	h.writeUserConfig(readExample("configuration.md", "yaml"))
	state := h.dir + "/.openclaw"
	h.assertFields("the settings", h.getFirstCard(state), jsonObject{"subscription": true})
	if advice := h.runJSON("advise", state, "--try", h.writeFile("try.yaml", readExample("advice.md", "yaml"))); advice.getList("agents")[0]["tried"] == nil {
		t.Errorf("the fragment was not tried: %v", advice)
	}
	var bar map[string]struct{ Exec string }
	requireNoError(t, json.Unmarshal([]byte("{"+readExample("recipes.md", "json")+"}"), &bar))
	h.assertContains(h.mustRun("status", state, "--format", strings.Split(bar["custom/warmtop"].Exec, "'")[1]),
		`{"text": "warm 3:00", "class": "warm"}`)
}

func TestStatus_QuotaWindowAgeAndReset(t *testing.T) {
	h := newDemoHome(t)
	breakdowns := func() []jsonObject { return h.runJSON("status").getObject("quota").getList("windows") }
	if left := breakdowns()[0].getNumber("left"); left >= 1 {
		t.Fatalf("remaining ratio = %v, expected less than 1", left)
	}
	h.assertContains(h.mustRun("status"), "% left, resets in ", ", last seen ")
	h.now = h.now.Add(8 * model.Day)
	h.assertFields("a week later", breakdowns()[0], jsonObject{"left": 1, "resetAt": nil})
	h.assertContains(h.mustRun("status"), "Codex 5h 100% left, reset 7d ago, last seen 8d ago")
	if line := h.mustRun("status", "-n", "1", "--format", "line"); strings.Count(line, "\n") != 1 {
		t.Errorf("output = %q, expected one line", line)
	}
}
