package present

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/ui/widget"
)

// Invocation holds the arguments that repeat an advise command.
type Invocation struct {
	// Arguments follow `warmtop advise`. NamesGateway is true if they include a PATH or profile.
	Arguments    []string
	NamesGateway bool
}

// renderApplyCommands renders the commands without borders or wrapping, so that they can be copied.
func (p Renderer) renderApplyCommands(patch advise.GatewayPatch, invocation Invocation) []string {
	var commands, manualLines []string
	if patch.Apply != "" {
		apply, undo := FormatPatchCommands(patch, invocation.Arguments, invocation.NamesGateway)
		for _, command := range apply {
			commands = append(commands, "  "+p.Cold.Render(command))
		}
		commands = append(commands, "To undo it:", "  "+p.Cold.Render(undo))
	}
	if patch.ManualEditReason != "" {
		reason, edits := DescribeManualEdits(patch)
		manualLines = widget.Wrap("", reason, p.Width)
		for _, edit := range edits {
			manualLines = append(manualLines, p.Cold.Wrap("• ", edit, p.Width)...)
		}
	}
	return p.renderSection(strings.TrimSuffix("To apply it to "+patch.Gateway.Label, " to "), slices.Concat(commands, manualLines))
}

// DescribeManualEdits returns the reason that some edits are not in the patch, and an instruction for each.
func DescribeManualEdits(p advise.GatewayPatch) (reason string, edits []string) {
	for _, edit := range p.ManualEdits {
		location := "in agents.defaults"
		if edit.Agent != "" {
			location = "in the block of agent " + edit.Agent
		}
		value, _ := json.Marshal(edit.Value) // edit.Value is a scalar or an object of scalars, so encoding cannot fail.
		text := fmt.Sprintf("%s, set %s to %s", location, formatSettingPath(edit.Path), value)
		if p.ManualEditReason == advise.NoConfig && slices.Contains(edit.Path, "isolatedSession") {
			text += " (release 2026.3.23 or later)"
		}
		edits = append(edits, sanitize.Text(text))
	}
	switch p.ManualEditReason {
	case advise.NoConfig:
		reason = "No openclaw.json was read, so there is no safe patch. Edit it by hand"
		for _, edit := range p.ManualEdits {
			if edit.Path[0] == "heartbeat" && edit.Agent != "" {
				edits = append(edits, "give heartbeat: {} to any other agent that should keep its heartbeats")
				break
			}
		}
	case advise.SensitiveList:
		reason = "A patch would have to repeat agents.list, which may hold a secret. Edit openclaw.json by hand"
	case advise.NoPatchCommand:
		reason = "This release has no openclaw config patch. Edit openclaw.json by hand"
	case advise.Redacted:
		return "The patch is not shown while names are hidden.", nil
	}
	return reason + ":", edits
}

func formatSettingPath(path []string) string {
	if path[0] == "models" {
		return fmt.Sprintf("models[%q].%s", path[1], strings.Join(path[2:], "."))
	}
	return strings.Join(path, ".")
}

// FormatPatchCommands returns the shell commands that apply p, and the one that undoes it. arguments select the
// same calls again. Unless namesGateway is true, the gateway's state directory is prepended.
func FormatPatchCommands(p advise.GatewayPatch, arguments []string, namesGateway bool) (apply []string, undo string) {
	adviseCommand, openclaw := "warmtop advise", formatPatchCommand(p)
	if !namesGateway && (!p.Gateway.IsDefault || p.Gateway.Label != "") {
		arguments = append([]string{p.Gateway.StateDir}, arguments...)
	}
	for _, argument := range arguments {
		adviseCommand += " " + quoteShellArgument(argument)
	}
	return []string{
		adviseCommand + " --undo > warmtop-undo.json5",
		adviseCommand + " --patch | " + openclaw + " --stdin --dry-run",
		adviseCommand + " --patch | " + openclaw + " --stdin",
	}, openclaw + " --file warmtop-undo.json5"
}

// FormatPatchConsumer returns the command that reads a patch from standard input.
func FormatPatchConsumer(p advise.GatewayPatch) string { return formatPatchCommand(p) + " --stdin" }

func formatPatchCommand(p advise.GatewayPatch) string {
	if p.Gateway.IsDefault {
		return "openclaw config patch"
	}
	return "OPENCLAW_STATE_DIR=" + quoteShellArgument(p.Gateway.StateDir) + " openclaw config patch"
}

func quoteShellArgument(argument string) string {
	argument = sanitize.Text(argument)
	if isSafe, _ := regexp.MatchString(`^[\w@+=:,./-]+$`, argument); isSafe {
		return argument
	}
	return "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
}
