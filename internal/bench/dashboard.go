//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/warmtop/warmtop/internal/terminal"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

func startDashboard(home string) (*terminal.Terminal, time.Duration) {
	command := exec.Command(*warmtopPath)
	command.Env = buildEnvironment(home)
	startedAt := time.Now()
	screen := mustGet(terminal.Start(command, terminal.Options{Width: 120, Height: 36}))
	panicOnError(screen.WaitForText("Tokens per"))
	return screen, time.Since(startedAt)
}

func waitUntilLoaded(screen *terminal.Terminal) {
	panicOnError(screen.WaitUntil(func(text string) bool { return strings.Contains(text, "●") && strings.Contains(text, " quit") }))
}

func quitDashboard(screen *terminal.Terminal) {
	screen.SendKeys("q")
	panicOnError(screen.Wait())
	screen.Close()
}

func measureDashboard(home string) {
	var firstScreenTimes []time.Duration
	for range *runCount {
		deleteStoredData(home)
		screen, first := startDashboard(home)
		firstScreenTimes = append(firstScreenTimes, first)
		quitDashboard(screen)
	}
	printRow("first useful screen, nothing stored", "%9v", computePercentile(firstScreenTimes, 0.5))
	new(measurement).runCommand(home, *warmtopPath, "report") // The remaining measurements run with the history in place.
	screen, _ := startDashboard(home)
	defer quitDashboard(screen)
	waitUntilLoaded(screen)
	printRow("dashboard, opened", "%9s %5d MB", "", readMemoryKiB(screen, "VmHWM")/1024)
	if *idleTime > 0 {
		measureIdle(screen)
	}
	writer := newWriter(home)
	defer writer.remove()
	measureLatency("write to screen, median and p95", screen, writer)
	if *isStressEnabled {
		measureBurst(screen, writer)
	}
	for _, view := range [][2]string{{"2", "Each time"}, {"3", "caching"}, {"4", "What fills it"}, {"5", "orth changing"}} {
		startedAt := time.Now()
		screen.SendKeys(view[0])
		panicOnError(screen.WaitForText(view[1]))
		printRow("opening view "+view[0], "%9v", time.Since(startedAt).Round(time.Millisecond))
	}
	printRow("dashboard, every view opened", "%9s %5d MB", "", readMemoryKiB(screen, "VmHWM")/1024)
	if _, err := os.Stat(getTracePath(home)); err == nil && *isStressEnabled {
		measureEvidence(screen)
	}
}

// measureLongSession measures the cost of a new call in a short session and in a very long one.
func measureLongSession(home string) {
	for _, callCount := range []int{300, 300_000} {
		deleteStoredData(home)
		writer, start := newWriter(home), model.ToMillis(time.Now().Add(-time.Duration(callCount)*time.Second))
		for i := range callCount {
			writer.writeTurnAt(start.Add(time.Duration(i) * time.Second))
		}
		new(measurement).runCommand(home, *warmtopPath, "report")
		screen, _ := startDashboard(home)
		waitUntilLoaded(screen)
		for range 3 { // The first appends load the records and allocate spare capacity.
			panicOnError(screen.WaitForText(format.Count(writer.writeTurn())))
		}
		measureLatency("the same after "+format.Count(callCount)+" calls", screen, writer)
		quitDashboard(screen)
		writer.remove()
	}
}

func measureLatency(label string, screen *terminal.Terminal, writer *sessionWriter) {
	const writeCount = 60
	var delays []time.Duration
	cpuTime := readCPUTime(screen)
	for i := range writeCount {
		time.Sleep(time.Duration(100+i*7%33) * time.Millisecond)
		expectedText := format.Count(writer.writeTurn())
		writtenAt := time.Now()
		panicOnError(screen.WaitForText(expectedText))
		delays = append(delays, time.Since(writtenAt))
	}
	printRow(label, "%9v %9v  %v of CPU for each", computePercentile(delays, 0.5), computePercentile(delays, 0.95),
		((readCPUTime(screen) - cpuTime) / writeCount).Round(100*time.Microsecond))
}

// measureBurst writes 1,000 calls a second while it opens and closes the help.
func measureBurst(screen *terminal.Terminal, writer *sessionWriter) {
	const calls = 5000
	done := make(chan time.Duration)
	go func() {
		startedAt := time.Now()
		for i := range calls {
			time.Sleep(time.Until(startedAt.Add(time.Duration(i) * time.Millisecond)))
			writer.writeTurn()
		}
		done <- time.Since(startedAt)
	}()
	var keyLatencies []time.Duration
	for range 20 {
		for _, text := range []string{"Help", "Turns"} {
			time.Sleep(70 * time.Millisecond)
			pressedAt := time.Now()
			screen.SendKeys("?")
			panicOnError(screen.WaitForText("─ " + text))
			keyLatencies = append(keyLatencies, time.Since(pressedAt))
		}
	}
	elapsed := <-done
	panicOnError(screen.WaitForText("1 of " + format.Count(writer.turnCount) + " "))
	printRow("key to screen in a burst, p95", "%9v           %d calls in %v, none lost", computePercentile(keyLatencies, 0.95), calls,
		elapsed.Round(100*time.Millisecond))
}

func measureEvidence(screen *terminal.Terminal) {
	var delays []time.Duration
	screen.SendKeys("1j")
	for range 20 {
		screen.SendKeys("n")
		time.Sleep(100 * time.Millisecond)
		pressedAt := time.Now()
		screen.SendKeys("\r")
		panicOnError(screen.WaitUntil(func(text string) bool {
			return strings.Contains(text, "tokens lost") && !strings.Contains(text, "reading the evidence")
		}))
		delays = append(delays, time.Since(pressedAt))
		screen.SendKeys("\r")
		panicOnError(screen.WaitForText("Tokens per"))
	}
	printRow("opening evidence, median and worst", "%9v %9v", computePercentile(delays, 0.5), computePercentile(delays, 1))
}

func measureIdle(screen *terminal.Terminal) {
	time.Sleep(5 * time.Second)
	before, resident := readCPUTime(screen), readMemoryKiB(screen, "VmRSS")
	time.Sleep(*idleTime)
	printRow("idle for "+idleTime.String(), "%8.2f%% of a core, %d MB before and %d MB after",
		100*(readCPUTime(screen)-before).Seconds()/idleTime.Seconds(), resident/1024, readMemoryKiB(screen, "VmRSS")/1024)
}

func readCPUTime(screen *terminal.Terminal) (total time.Duration) {
	for _, path := range mustGet(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", screen.Command.Process.Pid))) {
		total += time.Duration(mustGet(strconv.ParseInt(strings.Fields(string(mustGet(os.ReadFile(path))))[0], 10, 64)))
	}
	return total
}

// readMemoryKiB returns a field of /proc/PID/status, in KiB.
func readMemoryKiB(screen *terminal.Terminal, field string) int {
	status := mustGet(os.ReadFile(fmt.Sprintf("/proc/%d/status", screen.Command.Process.Pid)))
	return mustGet(strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1])))
}
