//go:build unix

package watcher_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

// The follower runs in a subprocess, as warmtop does beside a gateway. It shares no SQLite state with the writer,
// and can be suspended and limited independently.
const (
	// pathVariable is the PATH to read, and homeVariable a home directory whose gateway has a history.
	pathVariable = "WARMTOP_TEST_PATH"
	homeVariable = "WARMTOP_TEST_HOME"
	// fileSizeLimitVariable limits the size of written files, and notRootVariable drops root so that permissions
	// apply.
	fileSizeLimitVariable = "WARMTOP_TEST_ROOM"
	notRootVariable       = "WARMTOP_TEST_NOT_ROOT"
	// onceVariable requests a single read. In the writer's process, closing the WAL index would release the
	// writer's locks.
	onceVariable = "WARMTOP_TEST_ONCE"
	// noEventsVariable starts the follower with no free descriptor for file events.
	noEventsVariable = "WARMTOP_TEST_NO_EVENTS"

	limitDescriptors   = "limit"
	restoreDescriptors = "restore"
)

// observedState is the follower's report of each complete snapshot.
type observedState struct {
	Dump      string
	CallCount int
	// CallTimes excludes the summary rows of external runtimes.
	CallTimes  []int64
	ReadErrors []model.ReadError
	HeapBytes  uint64
}

func TestMain(m *testing.M) {
	options := newOptions(os.Getenv(pathVariable))
	if home := os.Getenv(homeVariable); home != "" {
		options = newHistoryOptions(home)
	} else if os.Getenv(pathVariable) == "" {
		m.Run()
		return
	}
	options.Env["HOME"] = filepath.Dir(options.Paths[0])
	if maxFileBytes, err := strconv.ParseUint(os.Getenv(fileSizeLimitVariable), 10, 64); err == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: maxFileBytes, Max: maxFileBytes})
	}
	if os.Getenv(notRootVariable) != "" {
		_ = syscall.Setuid(65534) // Setuid fails unless the process is root.
	}
	reader := watcher.New(options)
	defer reader.Close()
	if os.Getenv(onceVariable) == "" {
		serveFollower(reader)
		return
	}
	snapshot := reader.Load(watcher.SessionQuery{NeedsCauses: true})
	snapshot.ReadErrors = slices.Compact(append(snapshot.ReadErrors, reader.Flush()...))
	reportState(snapshot)
}

func reportState(snapshot *session.Snapshot) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	state := observedState{Dump: formatSnapshot(snapshot), CallCount: sumTotals(snapshot).CallCount, ReadErrors: snapshot.ReadErrors, HeapBytes: memory.HeapAlloc}
	for ref := range (query.Filter{}).IterateSlice(snapshot.Sessions) {
		if call := ref.Call(); !call.Flags.Has(model.LogMissing) {
			state.CallTimes = append(state.CallTimes, int64(call.Time))
		}
	}
	_ = json.NewEncoder(os.Stdout).Encode(state)
}

func readOnce(t *testing.T, env ...string) (state observedState) {
	t.Helper()
	once := exec.Command(os.Args[0])
	once.Env = append(slices.Clip(env), onceVariable+"=1", "GORACE=atexit_sleep_ms=0")
	once.Stderr = os.Stderr
	output, err := once.Output()
	if err = errors.Join(err, json.Unmarshal(output, &state)); err != nil {
		t.Error(err)
	}
	return state
}

func serveFollower(reader *watcher.Watcher) {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	applyCommand := func(command string) {
		allowed := limit
		if command == limitDescriptors {
			allowed.Cur = 3
		}
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &allowed)
	}
	if os.Getenv(noEventsVariable) != "" {
		time.Sleep(time.Millisecond) // The Go runtime opens its poll descriptors for the first timer.
		applyCommand(limitDescriptors)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
			applyCommand(commands.Text())
		}
		stop()
	}()
	var restoreOnce sync.Once
	reader.Follow(ctx, func(snapshot *session.Snapshot) {
		restoreOnce.Do(func() { applyCommand(restoreDescriptors) })
		if snapshot.LoadedAfter == 0 && !snapshot.IsEvidencePending {
			reportState(snapshot)
		}
	})
}

type followerProcess struct {
	// target is the environment variable that selects what the follower reads.
	target  string
	process *exec.Cmd
	stdin   io.WriteCloser
	stop    func()
	mutex   sync.Mutex
	latest  observedState
	updated chan struct{}
}

func startFollower(t *testing.T, target string, env ...string) *followerProcess {
	f := &followerProcess{
		target: target, process: exec.Command(os.Args[0]), updated: make(chan struct{}, 1), latest: observedState{Dump: "nothing yet"},
	}
	f.process.Env = append([]string{target}, env...)
	f.process.Stderr = os.Stderr
	output, err := f.process.StdoutPipe()
	requireNoError(t, err)
	f.stdin, err = f.process.StdinPipe()
	requireNoError(t, err)
	requireNoError(t, f.process.Start())
	go func() {
		for decoder := json.NewDecoder(output); ; {
			var next observedState
			if decoder.Decode(&next) != nil {
				return
			}
			f.mutex.Lock()
			f.latest = next
			f.mutex.Unlock()
			select {
			case f.updated <- struct{}{}:
			default:
			}
		}
	}()
	f.stop = sync.OnceFunc(func() {
		if err := errors.Join(f.stdin.Close(), f.process.Wait()); err != nil {
			t.Errorf("the follower ended with %v", err) // t.Fatal would panic in a cleanup.
		}
	})
	t.Cleanup(f.stop)
	return f
}

func (f *followerProcess) sendCommand(t *testing.T, command string) {
	_, err := fmt.Fprintln(f.stdin, command)
	requireNoError(t, err)
}

func (f *followerProcess) suspend(t *testing.T) (resume func()) {
	requireNoError(t, f.process.Process.Signal(syscall.SIGSTOP))
	return func() { requireNoError(t, f.process.Process.Signal(syscall.SIGCONT)) }
}

// testTimeout stops a failing test from hanging. It is shorter than fullScanInterval, which would mask a missed
// change.
const testTimeout = 30 * time.Second

// waitUntilConsistent waits until the follower equals a fresh read. It repeats the fresh read on each difference,
// since the follower may have written to the shared history.
func (f *followerProcess) waitUntilConsistent(t *testing.T, faultNames string) observedState {
	t.Helper()
	fresh := readOnce(t, f.target)
	return f.waitUntil(t, func(state observedState) string {
		if state.Dump != fresh.Dump && strings.HasPrefix(f.target, homeVariable) {
			fresh = readOnce(t, f.target)
		}
		if state.Dump == fresh.Dump {
			return ""
		}
		return "after " + faultNames + ", following differs from a fresh read:\n" + udiff.Unified("fresh", "following", fresh.Dump, state.Dump)
	})
}

func (f *followerProcess) waitForCallCount(t *testing.T, calls int) {
	t.Helper()
	f.waitUntil(t, func(state observedState) string {
		if state.CallCount == calls && state.HeapBytes != 0 {
			return ""
		}
		return fmt.Sprintf("the follower has %d calls, expected %d", state.CallCount, calls)
	})
}

// waitUntil waits until check returns no error message for the follower's state.
func (f *followerProcess) waitUntil(t *testing.T, check func(observedState) string) observedState {
	t.Helper()
	for timeout := time.After(testTimeout); ; {
		f.mutex.Lock()
		state := f.latest
		f.mutex.Unlock()
		message := check(state)
		if message == "" {
			return state
		}
		select {
		case <-f.updated:
		case <-time.After(time.Second): // A write to the history can change a fresh read, and publishes nothing.
		case <-timeout:
			t.Fatalf("%s\nproblems: %v", message, state.ReadErrors)
		}
	}
}
