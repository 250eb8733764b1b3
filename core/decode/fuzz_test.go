package decode_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// assertValidRecords fails unless every count is in range and every name is safe to print.
func assertValidRecords(t *testing.T, all []model.SessionRecords) {
	for _, records := range all {
		names := records.SessionID + records.SessionKey + records.Release
		for _, rates := range records.ModelRates {
			names += rates.Provider + rates.Model + rates.API
		}
		assertPrintable(t, names)
		for _, request := range records.Requests {
			minCount := min(request.Input, request.Output, request.CacheRead, request.CacheWrite, int64(request.CacheWrite1h),
				int64(request.DurationMillis))
			if minCount < 0 || request.Prompt() > math.MaxInt32 || request.Time <= 0 || int(request.RatesIndex) >= len(records.ModelRates) ||
				request.RecordedUSD < 0 || math.IsNaN(request.RecordedUSD) || math.IsInf(request.RecordedUSD, 0) {
				t.Fatalf("request has a value out of range: %+v", request)
			}
		}
	}
}

func assertPrintable(t *testing.T, text string) {
	if strings.ContainsAny(text, "\x1b\a\r\n\x00\u009b\u202e") {
		t.Fatalf("control characters in %q", text)
	}
}

const (
	headerSeed = `{"type":"session","id":"s\u001b[2J","timestamp":"2026-10-05T09:00:00Z"}` + "\n"
	userSeed   = `{"role":"user","content":[{"type":"text","text":"[OpenClaw heartbeat poll]"},{"type":"image","data":"AA"}],"timestamp":1791190800000}`
	replySeed  = `{"role":"assistant","provider":"p","model":"m","timestamp":1791190801000,"stopReason":"toolUse","content":[{"name":"a__b"}],` +
		`"usage":{"input":"3","output":1.5,"cacheRead":-1,"cacheWrite":9e3,"cacheWrite1h":1,"cost":{"input":0.1,"total":0.2}}}`
	reportSeed = `{"generatedAt":1,"systemPrompt":{"chars":9,"hash":"a"},"injectedWorkspaceFiles":[{"name":"SOUL.md","injectedChars":4}],"tools":{"entries":[{"name":"t"}]}}`
)

func FuzzTranscript(f *testing.F) {
	f.Add([]byte(headerSeed + `{"type":"message","message":` + userSeed + "}\n" +
		`{"type":"message","message":` + replySeed + "}\n" +
		`{"type":"message","id":"r","message":{"role":"toolResult","toolName":"read","content":"x"}}` + "\n" +
		`{"type":"compaction","firstKeptEntryId":"r","tokensAfter":5}` + "\n" +
		`{"kind":"event","row":{"event_json":"{\"type\":\"reset\"}"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		decoder := decode.New(decode.Transcript, nil, []string{"poll"})
		sizeCounter := decode.HistorySizeCounter{}
		var resumed []model.SessionRecords
		for line := range bytes.Lines(data) {
			_ = decoder.DecodeLine(line, 0)
			sizeCounter.AddLine(line)
			resumedDecoder := decode.New(decode.Transcript, resumed, []string{"poll"})
			_ = resumedDecoder.DecodeLine(line, 0)
			resumed = resumedDecoder.Records()
		}
		assertValidRecords(t, decoder.Records())
		if resumed != nil && !reflect.DeepEqual(resumed, decoder.Records()) {
			t.Fatalf("resuming after each line gives %+v, expected %+v", resumed, decoder.Records())
		}
		for _, item := range sizeCounter.Items() {
			assertPrintable(t, item.Name)
		}
	})
}

func FuzzTraceAndTrajectory(f *testing.F) {
	const header = `{"ts":"2026-10-05T09:00:01Z","seq":1,"runId":"r","sessionId":"s","sessionKey":"k",`
	f.Add([]byte(header + `"stage":"cache:state","options":{"snapshot":{"toolDigest":"d","toolNames":["a"],"cacheRetention":"long"}}}` + "\n" +
		header + `"stage":"stream:context","system":"text","messageRoles":["user"],"messageFingerprints":["f"],"messages":[` +
		userSeed + "," + replySeed + "]}\n" +
		header + `"stage":"cache:result","options":{"requestIndex":1,"input":3,"cacheRead":9}}`))
	f.Add([]byte(header + `"type":"session.started","data":{"trigger":"cron","toolCount":1}}` + "\n" +
		header + `"type":"trace.metadata","data":{"harness":{"version":"1"},"prompting":{"systemPromptReport":` +
		reportSeed + "}}}\n" +
		header + `"type":"context.compiled","data":{"systemPrompt":{"originalChars":4},"tools":[{"name":"t","parameters":{}}]}}` +
		"\n" +
		header + `"type":"model.completed","data":{"promptCache":{"retention":"long"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		trace := decode.New(decode.Trace, nil, nil)
		trajectory := decode.New(decode.Trajectory, nil, nil)
		activities := map[string]model.TraceActivity{}
		var structure model.RequestStructure
		var run decode.RunStructureDecoder
		for line := range bytes.Lines(data) {
			_ = trace.DecodeLine(line, 0)
			_ = trajectory.DecodeLine(line, 0)
			decode.MergeTraceLine(&structure, line, true)
			run.AddLine(line)
			if header, err := decode.ReadTraceHeader(line); err == nil {
				session, _ := decode.UpdateActivity(activities, header, line)
				assertPrintable(t, session)
			}
		}
		assertValidRecords(t, append(trace.Records(), trajectory.Records()...))
		for _, tool := range append(structure.ToolList, run.Structure().ToolList...) {
			assertPrintable(t, tool.Name)
		}
	})
}

func FuzzStream(f *testing.F) {
	f.Add([]byte(`{"type":"assistant","message":{"id":"a","model":"claude","usage":{"input_tokens":3,"cache_read_input_tokens":9}}}` + "\n" +
		`{"type":"result","usage":{"input_tokens":3}}` + "\n" +
		`data: {"type":"message_delta","usage":{"output_tokens":4}}` + "\n" +
		"{\n \"stats\": {\"models\": {\"gemini\": {\"tokens\": {\"prompt\": 9, \"cached\": 4}}}}\n}\n" +
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":5,"toolUsePromptTokenCount":1},"created":5}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var stream decode.StreamDecoder
		for line := range bytes.Lines(data) {
			_ = stream.DecodeLine(line, 1)
		}
		_ = stream.Close()
		assertValidRecords(t, stream.Records())
	})
}

func FuzzDocuments(f *testing.F) {
	f.Add([]byte(`{"agent:a:b":{"sessionId":"s","updatedAt":5,"inputTokens":3,"totalTokensFresh":false,"model":"m","systemPromptReport":` + reportSeed + "}}"))
	f.Add([]byte(`{"bundle_json":"{}","pricing":{"a/b":{"input":1,"tieredPricing":[{"range":[0,5],"input":2}]}},"providers":{"p":{"models":[{"id":"m","cost":{"output":1}}]}}}`))
	f.Add([]byte(`{"nextRunAtMs":5,"usage":{"providers":[{"provider":"p","error":"e","windows":[{"label":"5h","usedPercent":40,"resetAt":9}]}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var entries []model.SessionEntry
		_ = decode.DecodeEntries(data, func(entry *model.SessionEntry) { entries = append(entries, *entry) })
		entry, _ := decode.DecodeEntry("key", data)
		for _, entry := range append(entries, entry) {
			assertPrintable(t, entry.Key+entry.SessionID+entry.Model+entry.Provider)
			if min(entry.Input, entry.Output, entry.CacheRead, entry.CacheWrite, entry.ContextWindow) < 0 {
				t.Fatalf("negative counts in %+v", entry)
			}
		}
		for _, report := range decode.DecodeStoreReports(data, func(string) bool { return true }) {
			for i := 0; report != nil && i < len(report.Files); i++ {
				assertPrintable(t, report.Files[i].Name)
			}
		}
		catalog := gatewayconfig.Catalog{}
		_ = catalog.Add(data, "fuzz")
		for name, info := range catalog {
			if cost := info.Price.GetRates(1).ComputeCost(model.Usage{Input: 1, Output: 1, CacheRead: 1, CacheWrite: 1}).Total(); cost < 0 || cost > 10 || math.IsNaN(cost) {
				t.Fatalf("cost of %s = %v, expected 0 to 10", name, cost)
			}
		}
		quotas, errorMessages, _ := decode.DecodeQuotas(data)
		for _, quota := range quotas {
			assertPrintable(t, quota.Name+quota.Label+strings.Join(errorMessages, ""))
			if quota.RemainingRatio < 0 || quota.RemainingRatio > 1 {
				t.Fatalf("remaining quota = %v, expected 0 to 1", quota.RemainingRatio)
			}
		}
		if schedule, _ := decode.DecodeSchedule(data); schedule.NextRunAt < 0 {
			t.Fatalf("next run = %d, expected a non-negative time", schedule.NextRunAt)
		}
	})
}
