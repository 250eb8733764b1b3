package cli_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/watcher/fileio"
)

const testdataDir = "../../testdata"

// assertKnownCalls compares the output of `calls` with the fields in expectedFile.
func (h *testHome) assertKnownCalls(expectedFile string, arguments ...string) {
	h.Helper()
	data, err := os.ReadFile(filepath.Join(testdataDir, expectedFile))
	requireNoError(h.T, err)
	lines := slices.Collect(bytes.Lines(data))
	calls := h.runJSONLines(append([]string{"calls"}, arguments...)...)
	if len(calls) != len(lines) {
		h.Fatalf("%v has %d calls, expected %d", arguments, len(calls), len(lines))
	}
	for i, line := range lines {
		var expected jsonObject
		requireNoError(h.T, json.Unmarshal(line, &expected))
		h.assertFields(fmt.Sprint(arguments, " call ", i+1), calls[i], expected)
	}
}

func TestTestdata_BothStoreFormats(t *testing.T) {
	for _, store := range []string{"jsonl", "sqlite"} {
		h, dir := newTestHome(t), filepath.Join(testdataDir, store)
		h.now = atMinute(37)
		h.assertKnownCalls("calls.jsonl", dir)
		h.assertFields(store, h.runJSON("report", dir, "--on", "today").getObject("total"), jsonObject{"calls": 10, "cacheRead": 61000, "lostTokens": 53010})
		h.assertFields(store, h.getFirstCard(dir), jsonObject{"sessionId": "chat", "cache": "warm", "expiresAt": atMinute(41).String()})
		if jobs := joinField(h.runJSON("report", dir, "--by", "job", "--agent", "ops").getList("rows"), "key"); jobs != "tide-table" {
			t.Errorf("%s has the jobs %s", store, jobs)
		}
	}
}

func TestTestdata_HistoryFormat1(t *testing.T) {
	assertHistorySample(t, "history-1", "UPDATE sources SET gateway = ?")
}

func TestTestdata_HistoryFormat2(t *testing.T) {
	assertHistorySample(t, "history-2", "UPDATE gateways SET path = ?")
}

// assertHistorySample checks the calls of a sample history. relocationSQL assigns it to the gateway at its parameter.
func assertHistorySample(t *testing.T, sampleDir, relocationSQL string) {
	h := newTestHome(t)
	readTestdata := func(name string) string {
		data, err := os.ReadFile(filepath.Join(testdataDir, name))
		requireNoError(t, err)
		return string(data)
	}
	path := h.writeFile(".local/state/warmtop/history.sqlite", readTestdata(sampleDir+"/history.sqlite"))
	h.writeGatewayConfig("")
	db, err := sql.Open("sqlite", path)
	requireNoError(t, err)
	_, err = db.Exec(relocationSQL, fileio.ResolveSymlinks(filepath.Join(h.dir, ".openclaw")))
	requireNoError(t, errors.Join(err, db.Close()))
	h.assertKnownCalls("calls.jsonl")
	h.assertContains(joinField(h.runJSON("report", "--by", "session").getList("rows"), "label"), "tide-table", "side")

	// The calls in the history must be deduplicated against a fork that this build decodes.
	h.writeFile(".openclaw/agents/main/sessions/again.jsonl", strings.Replace(readTestdata("jsonl/agents/main/sessions/fork.jsonl"), `"fork"`, `"later"`, 1))
	h.assertKnownCalls("calls.jsonl")
}
