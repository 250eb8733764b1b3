//go:build unix

package command

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

func newShellCommand(script string) userconfig.Command {
	return userconfig.Command{"sh", "-c", script}
}

func TestFetchQuotas_DecodesWindowsAndProviderErrors(t *testing.T) {
	const output = `{"usage":{"providers":[{"provider":"anthropic","windows":[{"label":"5h","usedPercent":25}]},{"provider":"openai","error":"expired"}]}}`
	actual := FetchQuotas(t.Context(), userconfig.Quota{Command: userconfig.Command{"echo", output}, Timeout: userconfig.Duration(time.Minute)})
	expected := Quotas{Windows: []model.Quota{{Provider: "anthropic", Name: "anthropic", Label: "5h", RemainingRatio: 0.75}}, Errors: []string{"openai: expired"}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("FetchQuotas = %+v, expected %+v", actual, expected)
	}
}

func TestFetchQuotas_ReportsCommandErrors(t *testing.T) {
	for name, test := range map[string]struct {
		command  userconfig.Command
		timeout  time.Duration
		expected string
	}{
		"missing program": {command: userconfig.Command{"warmtop-missing-program"}, expected: "warmtop-missing-program is not on the PATH"},
		"no usage":        {command: userconfig.Command{"echo", "{}"}, expected: "the output of echo is JSON without a usage key"},
		"no output":       {command: newShellCommand("exit 3"), expected: "sh failed: exit status 3"},
		"stdout":          {command: newShellCommand("echo output; exit 1"), expected: "sh failed: output"},
		"colored stderr":  {command: newShellCommand(`echo output; printf '\033[31mnot\033[0m\n  ready\n' >&2; exit 1`), expected: "sh failed: not ready"},
		"timeout":         {command: userconfig.Command{"sleep", "60"}, timeout: 10 * time.Millisecond, expected: "sleep did not finish within " + model.FormatDuration(10*time.Millisecond)},
	} {
		quotas := FetchQuotas(t.Context(), userconfig.Quota{Command: test.command, Timeout: userconfig.Duration(cmp.Or(test.timeout, time.Minute))})
		if expected := (Quotas{Windows: []model.Quota{}, Errors: []string{test.expected}}); !reflect.DeepEqual(quotas, expected) {
			t.Errorf("%s: FetchQuotas = %+v, expected %+v", name, quotas, expected)
		}
	}
}

func TestSendAlert_WritesLineToStandardInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "alert; $name.json")
	sendErr := SendAlert(t.Context(), userconfig.Command{"tee", path}, []byte(`{"kind":"break"}`))
	actual, err := os.ReadFile(path)
	if expected := `{"kind":"break"}` + "\n"; sendErr != nil || string(actual) != expected {
		t.Errorf("standard input = %q (error %v), expected %q", actual, errors.Join(sendErr, err), expected)
	}
}

func TestFormatOutputTail_MasksAndTruncates(t *testing.T) {
	const key = "sk-0123456789abcdef0123456789abcdef"
	if actual := formatOutputTail([]byte("rejected " + key)); !strings.HasPrefix(actual, "rejected ") || strings.Contains(actual, "0123") {
		t.Errorf("tail = %q, expected \"rejected\" and a masked key", actual)
	}
	// The limit of 300 bytes falls inside a two-byte character.
	if actual, expected := formatOutputTail([]byte(strings.Repeat("é", 3000)+".")), "…"+strings.Repeat("é", 149)+"."; actual != expected {
		t.Errorf("tail = %q, expected %q", actual, expected)
	}
}

func TestLimitedBuffer_RejectsOutputAboveLimit(t *testing.T) {
	buffer := limitedBuffer{data: make([]byte, maxOutputBytes-1, maxOutputBytes)}
	for _, expected := range []int{1, 0} {
		if actual, err := buffer.Write([]byte("x")); actual != expected || (err != nil) != (expected == 0) {
			t.Errorf("Write = %d (error %v), expected %d, and an error only with 0", actual, err, expected)
		}
	}
}

func TestRedact_ReplacesErrors(t *testing.T) {
	if actual := (Quotas{Errors: []string{"alice: expired", "alice: offline"}}).Redact().Errors; len(actual) != 1 || strings.Contains(actual[0], "alice") {
		t.Errorf("errors = %q, expected one without the account name", actual)
	}
	if actual := (Quotas{}).Redact().Errors; actual != nil {
		t.Errorf("errors = %q, expected none", actual)
	}
}
