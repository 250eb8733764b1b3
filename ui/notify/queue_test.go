//go:build unix

package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/ui/notify"
)

func TestQueue_RunsCommandsSequentially(t *testing.T) {
	logPath := filepath.Join(t.TempDir(), "log")
	// mkdir fails if another instance of the command is running.
	settings := userconfig.Alerts{Bell: true, Command: userconfig.Command{"sh", "-c", `mkdir "$0.d" && cat >> "$0" && rmdir "$0.d"`, logPath}}
	var terminal strings.Builder
	queue := notify.NewQueue(t.Context(), &terminal)
	const count = 30
	for i := range count {
		queue.Send(settings, notify.Notification{Message: fmt.Sprint(i)})
	}
	queue.Close()
	data, err := os.ReadFile(logPath)
	lines := strings.Fields(string(data))
	if deliveryErr := queue.TakeError(); err != nil || deliveryErr != nil || len(lines) != count || terminal.Len() != count {
		t.Fatalf("read error %v, delivery error %v, %d bells; expected no errors and %d bells and lines:\n%s", err, deliveryErr, terminal.Len(), count, data)
	}
	for i, line := range lines {
		var notification struct{ Message string }
		if err := json.Unmarshal([]byte(line), &notification); err != nil || notification.Message != fmt.Sprint(i) {
			t.Errorf("line %d = %s, expected message %d", i, line, i)
		}
	}
}

func TestQueue_ErrorIncludesStderr(t *testing.T) {
	queue := notify.NewQueue(t.Context(), nil)
	queue.Send(userconfig.Alerts{Command: userconfig.Command{"sh", "-c", `printf '\033[31mno such chat\033[0m; token=hunter2222' >&2; exit 3`}}, notify.Notification{})
	queue.Close()
	if actual := fmt.Sprint(queue.TakeError()); actual != "sh failed: no such chat; token=[masked]" {
		t.Errorf("TakeError = %q, expected the command's stderr with its token masked", actual)
	}
}

func TestQueue_HungCommandDoesNotBlock(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	queue := notify.NewQueue(ctx, nil)
	for range 1100 {
		queue.Send(userconfig.Alerts{Command: userconfig.Command{"sleep", "600"}}, notify.Notification{})
	}
	cancel()
	queue.Close()
	if actual := fmt.Sprint(queue.TakeError()); !strings.Contains(actual, "1000 alerts are waiting") {
		t.Errorf("TakeError = %s, expected a full queue", actual)
	}
}
