package decode

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// OpenClaw delegates a turn to an external runtime in two ways. A CLI backend produces one row with the api "cli".
// An app server's turn is mirrored in rows with the idempotency key <runtime>-app-server:<thread>:<turn>:<item>.
const (
	claudeBackend      = "claude-cli"
	appServerSeparator = "-app-server:"
)

func getBackendRuntime(backend []byte) string {
	if string(backend) == claudeBackend {
		return model.ClaudeCode
	}
	return sanitize.Label(strings.TrimSuffix(string(backend), "-cli"))
}

// HashID returns the correlation ID for an id that appears both in OpenClaw's files and in a runtime's log.
func HashID[Text string | []byte](id Text) uint64 { return xxhash.Sum64([]byte(id)) }

// HashUsage returns the correlation ID that matches a row without a runtime session id to a call with the same
// usage that ended in the same minute. It excludes the output, for which the row has a placeholder.
func HashUsage(usage model.Usage, endedAt model.Millis) uint64 {
	var buffer [32]byte
	key := buffer[:0]
	for _, value := range [...]int64{usage.Input, usage.CacheRead, usage.CacheWrite, int64(endedAt.Sub(0) / time.Minute)} {
		key = binary.LittleEndian.AppendUint64(key, uint64(value))
	}
	return xxhash.Sum64(key)
}

// HashRow returns the correlation IDs of any call that has the usage of row and ended up to a minute before it.
func HashRow(row *model.Request) []uint64 {
	return slices.Compact([]uint64{
		HashUsage(row.Usage, row.Time.Add(-time.Minute)), HashUsage(row.Usage, row.Time),
		HashUsage(row.Usage, row.End().Add(-time.Minute)), HashUsage(row.Usage, row.End()),
	})
}

// splitMirrorKey splits the idempotency key of a row that mirrors an app server's turn.
func (m *message) splitMirrorKey() (runtime, thread, item []byte, isMirrored bool) {
	runtime, rest, isMirrored := bytes.Cut(m.idempotencyKey, []byte(appServerSeparator))
	thread, item, _ = bytes.Cut(rest, []byte(":"))
	return runtime, thread, item, isMirrored
}

// skipMirroredStep correlates a mirrored row with its thread, and reports whether the row is an intermediate step,
// such as a tool call, and so not a request.
func (b *RecordBuilder) skipMirroredStep(m *message) bool {
	_, thread, item, isMirrored := m.splitMirrorKey()
	if !isMirrored {
		return false
	}
	if link := HashID(string(thread)); len(b.CorrelationIDs) == 0 || b.CorrelationIDs[len(b.CorrelationIDs)-1] != link {
		b.CorrelationIDs = append(b.CorrelationIDs, link)
	}
	stop := string(m.stopReason)
	return m.usage.normalize().Tokens() == 0 && stop != "error" && stop != "aborted" && !bytes.HasSuffix(item, []byte(":assistant"))
}

// detectRuntime returns the external runtime that ran the turn which m summarizes, or "". If there is one, it sets
// LogMissing on request and records its correlation IDs.
func (b *RecordBuilder) detectRuntime(m *message, request *model.Request) (runtime string) {
	server, _, _, isMirrored := m.splitMirrorKey()
	switch {
	case isMirrored:
		runtime = sanitize.Label(string(server))
		request.ID = HashID(string(m.idempotencyKey))
	case string(m.provider) == claudeBackend || string(m.api) == "cli" && bytes.HasSuffix(m.provider, []byte("-cli")):
		runtime = getBackendRuntime(m.provider)
		if request.Prompt() > 0 {
			b.CorrelationIDs = append(b.CorrelationIDs, HashRow(request)...)
		}
	default:
		return ""
	}
	request.Flags |= model.LogMissing
	return runtime
}
