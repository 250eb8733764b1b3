//go:build linux

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// maxCapturedBytes limits the output captured from a command. This process must stay small, since a child's peak
// memory starts at its parent's.
const maxCapturedBytes = 1 << 20

type truncatingBuffer struct{ bytes.Buffer }

func (h *truncatingBuffer) Write(data []byte) (int, error) {
	h.Buffer.Write(data[:min(len(data), maxCapturedBytes-h.Len())])
	return len(data), nil
}

// measurement accumulates the durations and peak memory of one command's runs.
type measurement struct {
	durations []time.Duration
	peakMB    int64
}

func (t *measurement) runCommand(home, program string, arguments ...string) []byte {
	var output truncatingBuffer
	command := exec.Command(program, arguments...)
	command.Env = buildEnvironment(home)
	if program != *warmtopPath {
		command.Env = []string{"HOME=" + home, "TOKSCALE_PRICING_CACHE_ONLY=1"}
	}
	command.Stdout = struct{ io.Writer }{&output}
	command.Stderr = os.Stderr
	startedAt := time.Now()
	panicOnError(command.Run())
	t.durations = append(t.durations, time.Since(startedAt))
	t.peakMB = max(t.peakMB, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss/1024)
	return output.Bytes()
}

func (t *measurement) median() time.Duration { return computePercentile(t.durations, 0.5) }

func timeWarmtop(home string, arguments ...string) *measurement {
	var result measurement
	for range *runCount {
		result.runCommand(home, *warmtopPath, arguments...)
	}
	return &result
}

func measureCommands(home string) {
	for _, command := range []string{
		"status -n 1 --format line", "context", "calls --json", "why", "advise", "compare", "check", "doctor", "metrics",
	} {
		result := timeWarmtop(home, strings.Fields(command)...)
		printRow(command, "%9v %5d MB", result.median(), result.peakMB)
	}
	if info, err := os.Stat(getTracePath(home)); err == nil {
		result := timeWarmtop(home, "why", "--json", "--limit", "0", "--since", "2d")
		printRow("why --limit 0 --since 2d", "%9v %5d MB  beside %.1f GB of trace", result.median(), result.peakMB,
			float64(info.Size())/1e9)
	}
}

func getTracePath(home string) string {
	return filepath.Join(home, ".openclaw", "logs", "cache-trace.jsonl")
}
