package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muesli/termenv"
)

// BenchmarkKeypress measures Update and View in each view, and reports the median time of the slowest key.
func BenchmarkKeypress(b *testing.B) {
	for name, dimensions := range map[string][2]int{"100,000 calls in a session": {1, 100_000}, "10,000 sessions": {10_000, 10}} {
		dir := b.TempDir()
		for session := range dimensions[0] {
			var text strings.Builder
			for call := range dimensions[1] {
				timestamp := int64(baseTime) - int64(dimensions[1]-call+session)*500
				fmt.Fprintf(&text, `{"type":"message","message":{"role":"user","content":"go"}}`+"\n"+
					`{"type":"message","message":{"role":"assistant","provider":"anthropic",`+
					`"model":"claude-opus-4-6","timestamp":%d,"usage":{"input":%d,"output":9,"cacheRead":%d,"cacheWrite":9000}}}`+
					"\n", timestamp, session, min(call%5, 1)*20_000)
			}
			requireNoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("s%d.jsonl", session)), []byte(text.String()), 0o600))
		}
		driver := newDashboardDriver(b, dir, termenv.TrueColor)
		driver.resize(160, 48)
		for view, keys := range map[string]string{
			"Live":    "1jk\tjGgnNd\td",
			"Breaks":  "2lGgjh",
			"Costs":   "3jGg",
			"Context": "4jlh",
			"Advice":  "5jGg",
			"filter":  "1/ma\x1b",
			"hide":    "1xx",
			"sort":    "1ssssssssS",
			"period":  "1pppp",
		} {
			b.Run(name+"/"+view, func(b *testing.B) {
				times := map[int][]time.Duration{}
				for range max(b.N, 9) {
					for i, character := range keys {
						startTime := time.Now()
						_, background := driver.dashboard.Update(newKeyMsg(character))
						driver.dashboard.View()
						times[i] = append(times[i], time.Since(startTime))
						driver.runCommand(background)
					}
				}
				var slowest time.Duration
				for _, durations := range times {
					slices.Sort(durations)
					slowest = max(slowest, durations[len(durations)/2])
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(slowest.Seconds()*1000, "ms/slowest-key")
			})
		}
	}
}
