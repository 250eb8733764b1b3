// Package command runs the user-configured quota and alert commands, without a shell.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

const (
	maxOutputBytes = 16 << 20
	alertTimeout   = 30 * time.Second
)

// Quotas is the result of the quota command.
type Quotas struct {
	Windows []model.Quota `json:"windows"`
	Errors  []string      `json:"errors,omitempty"`
}

// Redact replaces the error messages, which can contain agent and account names.
func (q Quotas) Redact() Quotas {
	if len(q.Errors) > 0 {
		q.Errors = []string{"there was an error, which is not shown while names are hidden"}
	}
	return q
}

// FetchQuotas runs the quota command. Errors are part of the result, since they affect only the quota panel.
func FetchQuotas(ctx context.Context, quotaConfig userconfig.Quota) Quotas {
	quotas := Quotas{Windows: []model.Quota{}}
	output, err := runCommand(ctx, quotaConfig.Command, nil, time.Duration(quotaConfig.Timeout))
	if err != nil {
		quotas.Errors = []string{err.Error()}
	} else if windows, providerErrors, err := decode.DecodeQuotas(output); err != nil {
		quotas.Errors = []string{fmt.Sprintf("the output of %s is %v", sanitize.Name(quotaConfig.Command[0]), err)}
	} else {
		quotas.Windows = append(quotas.Windows, windows...)
		quotas.Errors = providerErrors
	}
	return quotas
}

// SendAlert runs command with the JSON of an alert on its standard input.
func SendAlert(ctx context.Context, command userconfig.Command, alert []byte) error {
	_, err := runCommand(ctx, command, append(alert, '\n'), alertTimeout)
	return err
}

func runCommand(ctx context.Context, command userconfig.Command, input []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output, stderr limitedBuffer
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stdin = bytes.NewReader(input)
	process.Stdout = &output
	process.Stderr = &stderr
	// A child process that outlives the command would otherwise keep its output pipe open.
	process.WaitDelay = 200 * time.Millisecond
	detachProcess(process)
	name := sanitize.Name(command[0])
	switch err := process.Run(); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("%s did not finish within %s", name, model.FormatDuration(timeout))
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s is not on the PATH", name)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("%s failed: %s", name, cmp.Or(formatOutputTail(stderr.data), formatOutputTail(output.data), sanitize.Name(err.Error())))
	}
	return output.data, nil
}

// formatOutputTail returns the end of output on one line, with secrets masked.
func formatOutputTail(output []byte) string {
	const tailBytes, maxLength = 4096, 300
	plain := colorPattern().ReplaceAllString(string(output[max(len(output)-tailBytes, 0):]), "")
	text := sanitize.Secrets(nil).Mask(strings.Join(strings.Fields(plain), " "))
	if len(text) > maxLength {
		return "…" + strings.ToValidUTF8(text[len(text)-maxLength:], "")
	}
	return text
}

var colorPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

type limitedBuffer struct{ data []byte }

func (c *limitedBuffer) Write(data []byte) (int, error) {
	if len(c.data)+len(data) > maxOutputBytes {
		return 0, fmt.Errorf("output exceeds the limit of %d MiB", maxOutputBytes>>20)
	}
	c.data = append(c.data, data...)
	return len(data), nil
}
