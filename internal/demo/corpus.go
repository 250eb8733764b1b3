package demo

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
)

// CorpusTotals are the exact totals of the files that WriteGateway or WriteLogs wrote.
type CorpusTotals struct {
	Calls int
	model.Usage
}

// WriteGateway writes a state directory with about size bytes of transcripts and any trajectories, from the 90 days
// before now. It has three agents, whatever options lists.
func WriteGateway(dir string, options Options, size int64, now model.Millis) (totals CorpusTotals, err error) {
	const period, meanResultTokens, compactionThreshold = 90 * model.Day, 1600, 160_000
	// These approximate the bytes of a call's two rows without the text of its result, and of a turn's trajectory.
	const callBytes, trajectoryBytes = 1400, 37_500
	options.Agents = []Agent{{ID: "main", Model: Opus, Retention: model.Short}, {ID: "ops", Model: Sonnet, Retention: model.Short}, {ID: "research", Model: Opus, Retention: model.Long}}
	g, random := New(dir, options), rand.New(rand.NewPCG(3, 5))
	g.defersEntries = true
	for writtenBytes := int64(0); writtenBytes < size && g.err == nil; g.Evict() {
		chat := g.NewChat(options.Agents[random.IntN(len(options.Agents))].ID, fmt.Sprint("chat-", writtenBytes))
		turnTime := now.Add(-period + time.Duration(float64(period-8*time.Hour)*float64(writtenBytes)/float64(size)))
		for range 1 + random.IntN(40) {
			turn := Turn{Results: make([]int, random.IntN(7))}
			for i := range turn.Results {
				turn.Results[i] = int(random.ExpFloat64() * meanResultTokens)
				writtenBytes += int64(turn.Results[i]) * model.CharsPerToken
			}
			turnTime = turnTime.Add(time.Minute + time.Duration(random.ExpFloat64()*float64(3*time.Minute)))
			calls := chat.RunTurn(turnTime, turn)
			for _, usage := range calls {
				totals.Calls++
				totals.Add(usage)
			}
			if writtenBytes += int64(len(calls)) * callBytes; options.Trajectory {
				writtenBytes += trajectoryBytes
			}
			if calls[len(calls)-1].Prompt() > compactionThreshold {
				chat.Compact(turnTime.Add(30 * time.Second))
			}
		}
	}
	return totals, g.Close()
}

// WriteLogs writes about size bytes of sessions, from the 30 days before now, to a runtime's home directory such
// as ~/.codex or ~/.claude.
func WriteLogs(home, runtime string, size int64, now model.Millis) (totals CorpusTotals, err error) {
	const dayCount = 30
	random := rand.New(rand.NewPCG(3, 5))
	// Tool results mix prose and source code, whose braces and quotes slow a JSON parser.
	output := strings.Repeat(generateText("berths", 120)+strings.Repeat("\tif berth := free[\"north\"]; berth != nil {\n\t\tmoor(berth, Boat{Name: name})\n\t}\n", 6), 100)
	var text bytes.Buffer
	for writtenBytes := int64(0); writtenBytes < size; writtenBytes += int64(text.Len()) {
		text.Reset()
		log := newLogWriter(runtime, &logFile{
			id: deriveUUID(fmt.Sprint(runtime, writtenBytes)), workspace: fmt.Sprint("/srv/harbour/project-", random.IntN(8)),
			originator: "codex_cli_rs", write: func(line []byte) { text.Write(line) },
		})
		startedAt := now.Add(-model.Day - time.Duration(random.Int64N(int64((dayCount-1)*model.Day))))
		totals.writeSession(log, runtime, startedAt, random, output)
		path := filepath.Join(home, log.getPath(startedAt))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return totals, err
		}
		if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
			return totals, err
		}
	}
	return totals, nil
}

func (t *CorpusTotals) writeSession(log runtimeLogWriter, runtime string, now model.Millis, random *rand.Rand, output string) {
	const baseTokens, compactionThreshold = 20_000, 160_000
	modelID := map[string]string{model.Codex: GPT, model.ClaudeCode: Opus}[runtime]
	log.writeHeader(now, generateText("the rules", 5000), strings.Fields("browser cron edit exec image memory message nodes read search sessions write"))
	cachedTokens, addedTokens := int64(0), int64(baseTokens)
	for range 1 + random.IntN(80) {
		now = now.Add(time.Duration(20+random.IntN(200)) * time.Second)
		log.writePrompt(now, generateText("the question", 10+random.IntN(100)), modelID, "medium")
		for remainingToolCalls := random.IntN(7); remainingToolCalls >= 0; remainingToolCalls-- {
			now = now.Add(time.Duration(2+random.IntN(9)) * time.Second)
			usage := model.Usage{Input: 3, Output: 40 + random.Int64N(400), CacheRead: cachedTokens, CacheWrite: addedTokens}
			if runtime == model.Codex {
				usage = model.Usage{Input: addedTokens, Output: usage.Output, CacheRead: cachedTokens}
			}
			t.Calls++
			t.Add(usage)
			cachedTokens += addedTokens
			addedTokens = usage.Output
			if remainingToolCalls == 0 {
				log.writeReply(now, usage, generateText("the answer", int(usage.Output)), "")
				break
			}
			result := output[:min(200+int(random.ExpFloat64()*5000), len(output))]
			log.writeReply(now, usage, "Looking that up.", "read")
			log.writeToolResult(now, result)
			addedTokens += int64(len(result)) / model.CharsPerToken
		}
		if cachedTokens > compactionThreshold {
			log.writeCompaction(now)
			cachedTokens = 0
			addedTokens = baseTokens
		}
	}
}
