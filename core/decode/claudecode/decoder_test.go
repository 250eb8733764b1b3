package claudecode_test

import (
	"fmt"
	"testing"

	"github.com/warmtop/warmtop/core/decode/claudecode"
	"github.com/warmtop/warmtop/core/decode/decodetest"
)

func TestClaudeDecoder_RequestRows(t *testing.T) {
	shape := func(hash, tool string) string {
		return fmt.Sprintf(`{"type":"api-request-shape","shapeHash":%q,"shape":{"system":["be kind"],"tools":[{"name":%q}]}}`, hash, tool)
	}
	request := func(second int, hash string) string {
		return fmt.Sprintf(`{"type":"api-request","timestamp":"%v","shapeHash":%q}`, decodetest.AtSecond(second), hash)
	}
	log := decodetest.DecodeLog(t, claudecode.Runtime,
		decodetest.FormatClaudeRow(0, `"type":"user","message":{"content":"hello"}`), shape("1", "Read"), request(3, "1"), decodetest.FormatClaudeReply(4, "a", 5, ""),
		shape("2", "Edit"), request(5, "2"), decodetest.FormatClaudeReply(6, "b", 5, ""), request(7, "1"), decodetest.FormatClaudeReply(8, "c", 5, ""),
		decodetest.FormatClaudeRow(9, `"message":{"id":"d","model":"<synthetic>","usage":{"input_tokens":1}},"type":"assistant"`))
	decodetest.AssertEqual(t, "calls", len(log.Requests), 3)
	decodetest.AssertEqual(t, "start", log.Requests[0].Time, decodetest.AtSecond(3))
	runs := log.Runs
	if runs[0].Tools == runs[1].Tools || runs[0].System != runs[1].System || runs[0].Digests != runs[2].Digests {
		t.Errorf("runs = %+v, expected digests that follow the request shapes", runs)
	}
}
