//go:build unix

package endtoend_test

import (
	"database/sql"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/internal/demo"
)

func TestSuspend_ResumesUnderJobControl(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	shell := exec.Command("sh", "-i")
	shell.Env = []string{"HOME=" + home, "PS1=ready> "}
	screen := startTerminal(t, shell, nil)
	for _, step := range [][2]string{
		{binaryPath + "\r", "Tokens per"}, {"\x1a", "Stopped"}, {"fg\r", "Tokens per"}, {"q", "ready>"},
	} {
		screen.SendKeys(step[0])
		requireNoError(t, screen.WaitForText(step[1]))
	}
}

func TestSuspend_ContinuesWithoutJobControl(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	screen := startTerminal(t, newCommand(home), nil)
	requireNoError(t, screen.WaitForText("Tokens per"))
	screen.SendKeys("\x1a")
	requireNoError(t, screen.WaitUntil(func(text string) bool {
		return strings.Count(screen.Output(), ansi.SetModeAltScreenSaveCursor) == 2 && strings.Contains(text, "Tokens per")
	}))
}

func TestSuspend_ReleasesDatabaseLocks(t *testing.T) {
	home := t.TempDir()
	gateway := newGateway(t, home, true)
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(currentTime(), demo.Turn{})
	gateway.Exec("main", `WITH RECURSIVE rows(seq) AS (SELECT 100 UNION ALL SELECT seq + 1 FROM rows LIMIT 200000)
		INSERT INTO transcript_events (session_id, seq, event_json) SELECT ?, seq, '{"type":"custom"}' FROM rows`, chat.ID)
	gateway.Exec("main", "PRAGMA journal_mode = DELETE")
	requireNoError(t, gateway.Err())
	writerDB, err := sql.Open("sqlite", gateway.DatabasePath("main")+"?_pragma=busy_timeout(0)")
	requireNoError(t, err)
	defer writerDB.Close()

	process := newCommand(home, "report")
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requireNoError(t, process.Start())
	defer func() { _ = process.Process.Kill() }()
	var status syscall.WaitStatus
	for suspendCount := 0; ; suspendCount++ {
		time.Sleep(3 * time.Millisecond)
		requireNoError(t, process.Process.Signal(syscall.SIGTSTP))
		_, err := syscall.Wait4(process.Process.Pid, &status, syscall.WUNTRACED, nil)
		requireNoError(t, err)
		if status.Exited() || status.Signaled() {
			if suspendCount == 0 || status.ExitStatus() != 0 {
				t.Fatalf("exit status %d after %d suspensions, expected status 0 after at least one", status.ExitStatus(), suspendCount)
			}
			return
		}
		_, err = writerDB.Exec("BEGIN EXCLUSIVE; ROLLBACK")
		requireNoError(t, err)
		requireNoError(t, process.Process.Signal(syscall.SIGCONT))
	}
}
