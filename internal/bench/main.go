//go:build linux

// Command bench times warmtop beside its peers, and checks every total.
//
//	go run ./internal/bench [-ccusage PROGRAM] [-tokscale PROGRAM] HOME...
//
// Each HOME holds a state directory .openclaw, or a runtime's .codex or .claude, and totals.json with its true calls,
// input, output, cacheRead and cacheWrite. A HOME that does not exist is generated, with the input that its base
// name selects: jsonl, sqlite, jsonl-trajectories, sqlite-trajectories, codex or claude-code. The measurements add a
// session to a state directory, and remove it afterwards.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

var (
	warmtopPath     = flag.String("warmtop", "./warmtop", "the `program` to measure")
	ccusagePath     = flag.String("ccusage", "", "ccusage's native `program`")
	tokscalePath    = flag.String("tokscale", "", "tokscale's native `program`")
	runCount        = flag.Int("runs", 5, "how many `times` to run each command; the median is reported")
	idleTime        = flag.Duration("idle", 0, "also watch the idle dashboard for this `long`")
	inputMB         = flag.Int64("mb", 1000, "the `size` of a generated HOME, in megabytes")
	isGenerating    = flag.Bool("generate", false, "only generate HOME")
	isBrief         = flag.Bool("brief", false, "measure only the commands that are compared with the peers")
	isStressEnabled = flag.Bool("stress", false, "also measure a burst of calls, a writer's waits, and evidence beside each HOME's trace")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *isGenerating {
		generateHome(flag.Arg(0))
		return
	}
	tempDir = mustGet(os.MkdirTemp("", "warmtop-bench-"))
	defer os.RemoveAll(tempDir)
	for _, home := range flag.Args() {
		home = mustGet(filepath.Abs(home))
		if _, err := os.Stat(home); err != nil {
			// A child's peak memory starts at its parent's, so this process must stay small.
			generator := exec.Command(mustGet(os.Executable()), "-generate", "-mb", fmt.Sprint(*inputMB), home)
			generator.Stderr = os.Stderr
			panicOnError(generator.Run())
		}
		fmt.Printf("\n%s\n", filepath.Base(home))
		measurePeers(home)
		if detectTool(home) != "openclaw" || *isBrief {
			continue
		}
		measureCommands(home)
		measureDashboard(home)
		if *isStressEnabled && usesSQLite(home) {
			measureWriterLatency(home)
		} else if *isStressEnabled {
			measureLongSession(home)
		}
	}
}

func mustGet[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		log.Panic(err) // Unlike Fatal, Panic runs the deferred removal of the added session.
	}
}

func printRow(label, format string, values ...any) {
	fmt.Printf("  %-38s"+format+"\n", append([]any{label}, values...)...)
}

func computePercentile(durations []time.Duration, ratio float64) time.Duration {
	slices.Sort(durations)
	return durations[min(int(ratio*float64(len(durations))), len(durations)-1)].Round(100 * time.Microsecond)
}

// tempDir holds warmtop's cache and history, so that those of a real home directory are never modified.
var tempDir string

func buildEnvironment(home string) []string {
	return []string{
		"HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(tempDir, "cache"), "XDG_STATE_HOME=" + filepath.Join(tempDir, "state"),
	}
}

func deleteStoredData(home string) {
	panicOnError(os.RemoveAll(tempDir))
	panicOnError(os.RemoveAll(filepath.Join(home, ".config", "tokscale")))
}

// detectTool returns the peers' name for the tool whose files are in home.
func detectTool(home string) string {
	for _, tool := range []string{"codex", "claude"} {
		if _, err := os.Stat(filepath.Join(home, "."+tool)); err == nil {
			return tool
		}
	}
	return "openclaw"
}

// generateHome writes the input that the base name of home selects, and its totals.
func generateHome(home string) {
	var totals demo.CorpusTotals
	size, now := *inputMB*1e6, model.ToMillis(time.Now())
	switch kind, hasTrajectories := strings.CutSuffix(filepath.Base(home), "-trajectories"); kind {
	case "jsonl", "sqlite":
		totals = mustGet(demo.WriteGateway(filepath.Join(home, ".openclaw"), demo.Options{SQLite: kind == "sqlite", Trajectory: hasTrajectories}, size, now))
	case model.Codex, model.ClaudeCode:
		totals = mustGet(demo.WriteLogs(filepath.Join(home, "."+strings.TrimSuffix(kind, "-code")), kind, size, now))
	default:
		log.Panicf("%s does not exist, and its base name selects no input to generate", home)
	}
	panicOnError(os.WriteFile(filepath.Join(home, "totals.json"), mustGet(json.Marshal(totals)), 0o600))
}
