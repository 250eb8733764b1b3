package cli_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/cli"
)

var startTime = model.ToMillis(time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC))

func TestMain(m *testing.M) {
	time.Local = time.UTC
	m.Run()
}

func atMinute(n float64) model.Millis { return startTime.Add(time.Duration(n * float64(time.Minute))) }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testHome is a temporary home directory with a state directory at the default path, and a clock.
type testHome struct {
	*testing.T
	dir   string
	now   model.Millis
	stdin string
}

func newTestHome(t *testing.T) *testHome { return &testHome{T: t, dir: t.TempDir(), now: atMinute(60)} }

func (h *testHome) writeFile(name, text string) string {
	path := filepath.Join(h.dir, name)
	requireNoError(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(h.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (h *testHome) writeGatewayConfig(text string) {
	h.writeFile(".openclaw/openclaw.json", "{"+text+"}")
}
func (h *testHome) writeUserConfig(text string) { h.writeFile(".config/warmtop/config.yaml", text) }

func (h *testHome) writeSessionEntry(fields string) {
	h.writeFile(".openclaw/agents/main/sessions/sessions.json", `{"agent:main:main":{"sessionId":"s",`+fields+"}}")
}

func (h *testHome) newGateway(options demo.Options) *demo.Gateway {
	gateway := demo.New(filepath.Join(h.dir, ".openclaw"), options)
	h.Cleanup(func() { requireNoError(h.T, gateway.Close()) })
	return gateway
}

// callSpec describes one request in a generated transcript. It starts a turn unless loop is true.
type callSpec struct {
	minute                float64
	input, read, write    int
	route, prompt, extra  string
	loop, noOutput, image bool
}

func (h *testHome) writeTranscript(name string, calls ...callSpec) {
	var text strings.Builder
	for _, c := range calls {
		timestamp, output := atMinute(c.minute), 100
		provider, name, _ := strings.Cut(cmp.Or(c.route, "anthropic/claude-opus-4-6"), "/")
		if content := fmt.Sprintf(`[{"type":"text","text":%q}%s]`, c.prompt,
			map[bool]string{true: `,{"type":"image","data":"AAAA"}`}[c.image]); !c.loop {
			fmt.Fprintf(&text, `{"type":"message","timestamp":%q,"message":{"role":"user","content":%s}}`+"\n", timestamp, content)
		}
		if c.noOutput {
			output = 0
		}
		fmt.Fprintf(&text, `{"type":"message","timestamp":%q,"message":{"role":"assistant","provider":%q,"model":%q,"timestamp":%d,`+
			`"usage":{"input":%d,"output":%d,"cacheRead":%d,"cacheWrite":%d%s}}}`+"\n", timestamp+500, provider, name, int64(timestamp),
			c.input, output, c.read, c.write, c.extra)
	}
	h.writeFile(".openclaw/agents/main/sessions/"+name+".jsonl", text.String())
}

func (h *testHome) runCommand(arguments ...string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	status = cli.Run(h.Context(), arguments, cli.Host{
		Stdin:  strings.NewReader(h.stdin),
		Stdout: &out,
		Stderr: &errs,
		Env:    map[string]string{"HOME": h.dir},
		Now:    func() model.Millis { return h.now },
	})
	return out.String(), errs.String(), status
}

func (h *testHome) mustRun(arguments ...string) string {
	h.Helper()
	stdout, stderr, status := h.runCommand(arguments...)
	if status != 0 || stderr != "" {
		h.Fatalf("warmtop %v: status %d: %s%s", arguments, status, stderr, stdout)
	}
	return stdout
}

// jsonObject is a decoded JSON object.
type jsonObject map[string]any

func (o jsonObject) getList(key string) (items []jsonObject) {
	for _, item := range o[key].([]any) {
		items = append(items, item.(map[string]any))
	}
	return items
}

func (o jsonObject) getObject(key string) jsonObject { return o[key].(map[string]any) }
func (o jsonObject) getNumber(key string) float64    { return o[key].(float64) }

// runJSONLines runs a command with --json, and returns each value that it prints.
func (h *testHome) runJSONLines(arguments ...string) (values []jsonObject) {
	h.Helper()
	for decoder := json.NewDecoder(strings.NewReader(h.mustRun(append(arguments, "--json")...))); decoder.More(); {
		var value jsonObject
		requireNoError(h.T, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func (h *testHome) runJSON(arguments ...string) jsonObject {
	h.Helper()
	return h.runJSONLines(arguments...)[0]
}

func (h *testHome) getFirstCard(arguments ...string) jsonObject {
	h.Helper()
	return h.runJSON(append([]string{"status"}, arguments...)...).getList("sessions")[0]
}

// assertFields compares the fields of expected with actual. Numbers have a relative tolerance of 1e-9.
func (h *testHome) assertFields(label string, actual, expected jsonObject) {
	h.Helper()
	for key, value := range expected {
		number, isNumber := actual[key].(float64)
		expectedNumber, err := strconv.ParseFloat(fmt.Sprint(value), 64)
		if _, isPresent := actual[key]; !isPresent || fmt.Sprint(actual[key]) != fmt.Sprint(value) &&
			(!isNumber || err != nil || math.Abs(number-expectedNumber) > 1e-9*max(expectedNumber, 1)) {
			h.Errorf("%s: %s = %v, expected %v", label, key, actual[key], value)
		}
	}
}

func (h *testHome) assertContains(text string, parts ...string) {
	h.Helper()
	for _, sliceFilter := range parts {
		if !strings.Contains(text, sliceFilter) {
			h.Errorf("%q is missing from:\n%s", sliceFilter, text)
		}
	}
}

// joinField joins the field key of each object with spaces.
func joinField(values []jsonObject, key string) string {
	var cells []string
	for _, value := range values {
		cells = append(cells, strings.ReplaceAll(fmt.Sprint(value[key]), "<nil>", "-"))
	}
	return strings.Join(cells, " ")
}

// newDemoHome writes the demo's history and runs its scenario.
func newDemoHome(t *testing.T) *testHome {
	h := newTestHome(t)
	scenario, err := demo.NewScenario(filepath.Join(h.dir, ".openclaw"), startTime)
	requireNoError(t, err)
	h.now = atMinute(1)
	requireNoError(t, scenario.RunUntil(h.now))
	return h
}

func (h *testHome) readFile(name string) string {
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	requireNoError(h.T, err)
	return string(data)
}

// generateCalls returns count calls from build, at least a minute apart.
func generateCalls(count int, build func(i int) callSpec) (calls []callSpec) {
	for i := range count {
		next := build(i)
		next.minute = max(next.minute, float64(i))
		calls = append(calls, next)
	}
	return calls
}
