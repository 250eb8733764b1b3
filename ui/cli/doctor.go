package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/doctor"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
	"github.com/warmtop/warmtop/watcher/fileio"
)

func (a *app) newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "doctor [PATH…]",
		Short:   "List what was read and skipped, the effective settings, and any that have no effect",
		Example: "  warmtop doctor",
		RunE:    a.wrapRun(a.runDoctor),
	}
	a.addJSONFlag(command)
	return command
}

type doctorDocument struct {
	UserConfigPath model.Optional[string] `json:"warmtopSettings"`
	HistoryPath    model.Optional[string] `json:"history"`
	// Findings concern warmtop's own config.
	Findings   []model.Finding         `json:"findings"`
	Gateways   []gatewayDocument       `json:"gateways"`
	Sources    []watcher.InventoryItem `json:"sources"`
	ReadErrors []model.ReadError       `json:"problems"`
}

type gatewayDocument struct {
	Label       string                 `json:"gateway,omitempty"`
	StateDir    model.Optional[string] `json:"stateDir"`
	ConfigPath  model.Optional[string] `json:"config"`
	Release     model.Optional[string] `json:"release"`
	StoreFormat string                 `json:"store"`
	doctor.Counts
	Agents   []agentSettings `json:"agents"`
	Findings []model.Finding `json:"findings"`
}

type agentSettings struct {
	Agent    string            `json:"agent"`
	Settings []present.Setting `json:"settings"`
}

func (a *app) runDoctor(context.Context) error {
	scan := a.redactScan(a.getWatcher().Scan(watcher.SessionQuery{Filter: a.filter, RecentCount: 1}))
	path, _ := a.getConfigPath()
	redactor := a.getRedactor()
	displayPath, sources := redactor.RedactPath(sanitize.Name(path)), []watcher.InventoryItem{}
	for _, source := range a.watcher.ListInventory() {
		source.Gateway = redactor.RedactName(redact.GatewayName, source.Gateway)
		source.Path = redactor.RedactPath(source.Path)
		sources = append(sources, source)
	}
	result := doctor.Diagnose(scan.Snapshot, scan.Sessions, a.filter, a.now())
	document := doctorDocument{
		UserConfigPath: model.OptionalIf(fileio.MayExist(path), displayPath), HistoryPath: model.NonZero(scan.HistoryPath),
		Findings: []model.Finding{}, Sources: sources, ReadErrors: append([]model.ReadError{}, scan.ReadErrors...),
	}
	for _, gateway := range result.Gateways {
		document.Gateways = append(document.Gateways, describeGateway(gateway))
	}
	for _, diagnostic := range result.Diagnostics {
		document.Findings = append(document.Findings, present.DescribeDiagnostic(diagnostic, nil))
	}
	if a.flags.json {
		return printJSON(a, document)
	}
	a.printDiagnosis(document, displayPath)
	return nil
}

func describeGateway(gateway *doctor.GatewayDiagnosis) gatewayDocument {
	state := gateway.State
	document := gatewayDocument{
		Label: state.Label, StateDir: model.NonZero(state.StateDir), ConfigPath: model.OptionalIf(state.HasConfig, state.ConfigPath),
		Release: model.NonZero(string(state.Release)), StoreFormat: state.StoreFormat(), Counts: gateway.Counts,
		Agents: []agentSettings{}, Findings: []model.Finding{},
	}
	for _, agent := range gateway.Agents {
		document.Agents = append(document.Agents, agentSettings{agent.ID, present.ListSettings(agent, state.Resolver)})
	}
	for _, diagnostic := range gateway.Diagnostics {
		document.Findings = append(document.Findings, present.DescribeDiagnostic(diagnostic, state))
	}
	return document
}

// printDiagnosis prints the findings last, so that they remain on the screen.
func (a *app) printDiagnosis(document doctorDocument, settingsPath string) {
	renderer := a.newRenderer()
	var findings []model.Finding
	for _, gateway := range document.Gateways {
		a.printGateway(renderer, gateway, document)
		for _, finding := range gateway.Findings {
			if !strings.Contains(finding.Summary, gateway.Label) {
				finding.Summary = gateway.Label + ": " + finding.Summary
			}
			findings = append(findings, finding)
		}
	}
	a.printLines(renderer.RenderHeading("warmtop's own settings"))
	if document.UserConfigPath.Known {
		a.printField(renderer, "read", settingsPath, "")
	} else {
		a.printField(renderer, "none at", settingsPath, "")
	}
	a.printLines("")
	icon := renderer.RenderCauseIcon(model.Unexplained)
	if len(document.ReadErrors) > 0 {
		a.printLines(renderer.RenderHeading("Could not be read"))
		for _, readError := range document.ReadErrors {
			a.printLines(icon + " " + readError.String())
		}
		a.printLines("")
	}
	a.printLines(renderer.RenderHeading("Findings"))
	findings = append(findings, document.Findings...)
	for _, finding := range findings {
		a.printLines(renderer.RenderFinding(finding, icon)...)
	}
	switch {
	case len(findings) > 0:
	case slices.ContainsFunc(document.Gateways, func(gateway gatewayDocument) bool { return !gateway.ConfigPath.Known }):
		a.printLines("  None in the calls. With no config, no setting was checked.")
	case len(document.ReadErrors) > 0:
		a.printLines("  None in what could be read.")
	default:
		a.printLines("  None: each setting above does what it appears to.")
	}
}

// maxSkippedPerReason is the number of skipped files that are listed for each reason. --json lists all.
const maxSkippedPerReason = 5

func (a *app) printGateway(renderer present.Renderer, gateway gatewayDocument, document doctorDocument) {
	if gateway.StateDir.Known {
		a.printLines(renderer.RenderHeading(gateway.StateDir.Value, "OpenClaw "+cmp.Or(gateway.Release.Value, "release not recorded"), gateway.StoreFormat+" store"))
	} else {
		a.printLines(renderer.RenderHeading("Files"))
	}
	skipCounts := map[string]int{}
	for _, source := range document.Sources {
		path := source.Path
		if gateway.StateDir.Known {
			path = strings.TrimPrefix(path, gateway.StateDir.Value+string(filepath.Separator))
		}
		note := source.Kind
		if source.SourceCount > 0 {
			note += ", " + format.Plural(source.SourceCount, "source")
		}
		switch {
		case source.Gateway != gateway.Label:
		case source.SkipReason == "":
			a.printField(renderer, "read", path, note)
		default:
			skipCounts[source.SkipReason]++
			if skipCounts[source.SkipReason] <= maxSkippedPerReason {
				a.printField(renderer, "skipped", path, source.SkipReason)
			} else if skipCounts[source.SkipReason] == maxSkippedPerReason+1 {
				a.printField(renderer, "skipped", "more of the same kind", "--json lists all")
			}
		}
	}
	a.printLines("", renderer.RenderHeading("Calls"))
	for _, line := range present.DescribeCounts(gateway.Counts, document.HistoryPath.Value) {
		a.printLines(widget.Wrap("  ", line, renderer.Width)...)
	}
	var caveat string
	if !gateway.ConfigPath.Known {
		caveat = "no config was read, so defaults are assumed"
	}
	for _, agent := range gateway.Agents {
		a.printLines("", renderer.RenderHeading("Agent "+agent.Agent, renderer.Dim.Render(caveat)))
		for _, setting := range agent.Settings {
			a.printField(renderer, setting.Name, setting.Value, setting.Origin)
		}
	}
	a.printLines("")
}

// printField prints label, value and note, with the note on a second line if it does not fit. value is never
// truncated.
func (a *app) printField(renderer present.Renderer, label, value, note string) {
	const labelWidth = 13
	line := renderer.Dim.Render(widget.AlignLeft("  "+label, labelWidth)) + value
	switch {
	case note == "":
		a.printLines(line)
	case widget.Width(line+"  "+note) <= renderer.Width:
		a.printLines(line + "  " + renderer.Dim.Render(note))
	default:
		a.printLines(line, widget.Spaces(labelWidth)+renderer.Dim.Render(note))
	}
}
