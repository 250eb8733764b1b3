//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// totals are the counts that a program reported. Peers do not report calls.
type totals struct {
	model.Usage
	Calls int
}

// benchmarkTarget is a program that totals the usage in a state directory.
type benchmarkTarget struct {
	name, program, arguments string
	parseTotals              func(output []byte) totals
	// hasIndex is true if the program caches results for later runs.
	hasIndex bool

	firstRun, repeatRun measurement
	totals              totals
}

func decodeJSON[T any](data []byte) (value T) {
	panicOnError(json.Unmarshal(data, &value))
	return value
}

func parseWarmtopTotals(output []byte) totals {
	return decodeJSON[struct{ Total totals }](output).Total
}

func parseCcusageTotals(output []byte) totals {
	sum := decodeJSON[struct {
		Totals struct{ InputTokens, OutputTokens, CacheReadTokens, CacheCreationTokens int64 }
	}](output).Totals
	return totals{Usage: model.Usage{
		Input: sum.InputTokens, Output: sum.OutputTokens, CacheRead: sum.CacheReadTokens, CacheWrite: sum.CacheCreationTokens,
	}}
}

func parseTokscaleTotals(output []byte) totals {
	sum := decodeJSON[struct{ TotalInput, TotalOutput, TotalCacheRead, TotalCacheWrite int64 }](output)
	return totals{Usage: model.Usage{
		Input: sum.TotalInput, Output: sum.TotalOutput, CacheRead: sum.TotalCacheRead, CacheWrite: sum.TotalCacheWrite,
	}}
}

func listPeers(home string) (peers []*benchmarkTarget) {
	// ccusage does not finish a large SQLite store.
	if *ccusagePath != "" && !usesSQLite(home) {
		peers = append(peers, &benchmarkTarget{
			name: "ccusage", program: *ccusagePath, arguments: detectTool(home) + " daily --json --offline", parseTotals: parseCcusageTotals,
		})
	}
	if *tokscalePath != "" {
		peers = append(peers, &benchmarkTarget{
			name:        "tokscale",
			program:     *tokscalePath,
			arguments:   "models --json --no-spinner -c " + detectTool(home),
			parseTotals: parseTokscaleTotals,
			hasIndex:    true,
		})
	}
	return peers
}

// measurePeers interleaves the programs' runs, so that drift in machine speed affects all equally.
func measurePeers(home string) {
	expected := decodeJSON[totals](mustGet(os.ReadFile(filepath.Join(home, "totals.json"))))
	subject := &benchmarkTarget{name: "warmtop", program: *warmtopPath, arguments: "report --json", parseTotals: parseWarmtopTotals, hasIndex: true}
	peers := listPeers(home)
	shortCommands := map[string]*measurement{"report --json --since 2d --until 1d": {}, "status": {}, statusAfterWrite: {}}
	if tool := detectTool(home); tool != "openclaw" {
		subject.arguments += " " + filepath.Join(home, "."+tool)
		shortCommands = nil
	}
	run := func(c *benchmarkTarget, result *measurement) {
		c.totals = c.parseTotals(result.runCommand(home, c.program, strings.Fields(c.arguments)...))
		if c == subject && c.totals != expected {
			log.Fatalf("warmtop counted %+v, expected %+v", c.totals, expected)
		}
	}
	for range *runCount {
		deleteStoredData(home)
		for _, c := range append(peers, subject) {
			run(c, &c.firstRun)
			if c == subject {
				touchDatabases(home)
			} else if c.hasIndex {
				run(c, &measurement{}) // The first run's side files invalidate a peer's index of a database.
			}
			if c.hasIndex {
				run(c, &c.repeatRun)
			}
		}
		for command, result := range shortCommands {
			if touchDatabases(home); command != statusAfterWrite {
				result.runCommand(home, *warmtopPath, strings.Fields(command)...)
			}
		}
		if result := shortCommands[statusAfterWrite]; result != nil {
			measureStatusAfterWrite(home, result)
		}
	}
	for _, c := range append(peers, subject) {
		ratio := 100 * float64(c.totals.Tokens()) / float64(expected.Tokens())
		report := func(label string, result, warmtop *measurement) {
			printRow(c.name+", "+label, "%9v %5d MB  %4.1f× warmtop's time; counts %.1f%% of the tokens",
				result.median(), result.peakMB, result.median().Seconds()/warmtop.median().Seconds(), ratio)
		}
		report("first run", &c.firstRun, &subject.firstRun)
		if c.hasIndex {
			report("again", &c.repeatRun, &subject.repeatRun)
		}
	}
	for _, command := range slices.Sorted(maps.Keys(shortCommands)) {
		result := shortCommands[command]
		comparison := ""
		if i := slices.IndexFunc(peers, func(peer *benchmarkTarget) bool { return peer.hasIndex }); i >= 0 {
			comparison = fmt.Sprintf("%4.1f× as fast as %s again", peers[i].repeatRun.median().Seconds()/result.median().Seconds(), peers[i].name)
		}
		printRow(command, "%9v %5d MB  %s", result.median(), result.peakMB, comparison)
	}
}

const statusAfterWrite = "status, just after a write"

// measureStatusAfterWrite times a status that must read and store a new call of an existing session.
func measureStatusAfterWrite(home string, result *measurement) {
	writer := newWriter(home)
	defer writer.remove()
	for _, run := range []*measurement{{}, result} {
		writer.writeTurn()
		touchDatabases(home)
		run.runCommand(home, *warmtopPath, "status")
	}
}
