//go:build unix

package watcher_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	faultDuration = flag.Duration("fault.time", 0, "run the fault test for this long, instead of a fixed number of checkpoints")
	faultSeed     = flag.Uint64("fault.seed", 1, "the seed of the fault test")
)

type fault struct {
	name   string
	weight int
	inject func(*faultInjector)
}

var (
	commonFaults = []fault{
		{"turn", 30, (*faultInjector).runRandomTurn}, {"new chat", 4, (*faultInjector).startChat}, {"prompt edit", 3, (*faultInjector).editPrompt},
		{"clock jump", 2, (*faultInjector).jumpClock}, {"config edit", 1, (*faultInjector).editConfig}, {"trace emptied", 2, (*faultInjector).truncateTrace},
		{"sleep", 2, (*faultInjector).simulateSleep}, {"event flood", 1, (*faultInjector).floodEvents}, {"no descriptors", 1, (*faultInjector).exhaustDescriptors},
		{"runtime turn", 10, (*faultInjector).injectRuntimeTurn}, {"log cut", 1, (*faultInjector).truncateLogLine}, {"log deleted", 1, (*faultInjector).deleteLog},
	}
	fileFaults = []fault{
		{"half write", 3, (*faultInjector).writePartialLine},
		{"truncate", 2, (*faultInjector).truncateTranscript},
		{"rewrite in place", 2, (*faultInjector).rewriteInPlace},
		{"replace", 2, (*faultInjector).replaceTranscript},
		{"reset", 2, (*faultInjector).resetSession},
		{"archive", 2, (*faultInjector).archiveTranscript},
		{"delete", 1, (*faultInjector).deleteTranscript},
		{"fork", 2, (*faultInjector).forkTranscript},
	}
	databaseFaults = []fault{
		{"checkpoint", 3, (*faultInjector).checkpointWAL},
		{"vacuum", 2, (*faultInjector).vacuumDatabase},
		{"writer restart", 2, (*faultInjector).restartWriter},
		{"row rewrite", 3, (*faultInjector).rewriteRows},
		{"session delete", 2, (*faultInjector).deleteSession},
		{"database replaced", 1, (*faultInjector).replaceDatabase},
		{"index lost", 2, (*faultInjector).deleteWALIndex},
	}
)

// checkpointsPerPhase is the number of comparisons on each store format before a migration or a restart.
const checkpointsPerPhase = 12

func TestFaults_FollowEqualsFreshRead(t *testing.T) {
	w := newFaultInjector(t)
	w.follower = startFollower(t, pathVariable+"="+w.dir)
	var heaps []uint64
	w.injectFaults(func(checkpoint int, _ string, state observedState) {
		if checkpoint%(2*checkpointsPerPhase) == 0 {
			heaps = append(heaps, state.HeapBytes)
		}
	})
	earlyBytes := slices.Min(heaps[:(len(heaps)+3)/4])
	lateBytes := slices.Min(heaps[len(heaps)*3/4:])
	t.Logf("live heap %d KiB early and %d KiB late", earlyBytes>>10, lateBytes>>10)
	if lateBytes > earlyBytes+(4<<20) {
		t.Errorf("memory grew from %d to %d bytes", earlyBytes, lateBytes)
	}
}

func TestFaults_HistoryLosesNoCall(t *testing.T) {
	w := newFaultInjector(t)
	home := filepath.Dir(w.dir)
	billed := map[int64]bool{}
	w.onRestart = func() {
		if w.follower != nil {
			w.follower.stop()
		}
		requireNoError(t, os.RemoveAll(newHistoryOptions(home).HistoryDir))
		clear(billed)
		w.follower = startFollower(t, homeVariable+"="+home)
	}
	w.injectFaults(func(_ int, description string, state observedState) {
		for _, timestamp := range readOnce(t, pathVariable+"="+w.dir).CallTimes {
			billed[timestamp] = true
		}
		for timestamp := range billed {
			if !slices.Contains(state.CallTimes, timestamp) {
				t.Fatalf("after %s, the call at %d is lost", description, timestamp)
			}
		}
	})
}

func newFaultInjector(t *testing.T) *faultInjector {
	return &faultInjector{
		T: t, random: rand.New(rand.NewPCG(*faultSeed, 0)), dir: filepath.Join(t.TempDir(), ".openclaw"), now: startTime, onRestart: func() {},
	}
}

// injectFaults applies batches of random faults. After each batch the follower must equal a fresh read, and
// onCheckpoint is called.
func (w *faultInjector) injectFaults(onCheckpoint func(checkpoint int, description string, state observedState)) {
	t := w.T
	started := time.Now()
	faultCounts := map[string]int{}
	calls := 0
	for checkpoint := 0; checkpoint < 4*checkpointsPerPhase || time.Since(started) < *faultDuration; checkpoint++ {
		switch checkpoint % (2 * checkpointsPerPhase) {
		case 0:
			w.recreateGateway()
		case checkpointsPerPhase:
			w.migrateToSQLite()
		}
		var faultNames []string
		for range 1 + w.random.IntN(12) {
			next := w.chooseFault()
			next.inject(w)
			faultNames = append(faultNames, next.name)
			faultCounts[next.name]++
		}
		description := fmt.Sprintf("checkpoint %d of seed %d (%s)", checkpoint, *faultSeed, strings.Join(faultNames, ", "))
		if err := w.gateway.Err(); err != nil {
			t.Fatalf("the gateway failed before %s: %v", description, err)
		}
		state := w.follower.waitUntilConsistent(t, description)
		calls += state.CallCount
		onCheckpoint(checkpoint, description, state)
	}
	requireNoError(t, w.gateway.Close())
	if calls == 0 {
		t.Error("no call was ever compared")
	}
	t.Logf("%d calls compared; faults: %v", calls, faultCounts)
}

func (w *faultInjector) chooseFault() fault {
	faults, sum := slices.Concat(commonFaults, fileFaults), 0
	if w.gateway.SQLite {
		faults = slices.Concat(commonFaults, databaseFaults)
	}
	for _, candidate := range faults {
		sum += candidate.weight
	}
	for i, draw := 0, w.random.IntN(sum); ; i++ {
		draw -= faults[i].weight
		if draw < 0 {
			return faults[i]
		}
	}
}
