package cli

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
)

// callRow is the JSON and CSV form of a call. Unknown values are nil pointers, which encode several times faster
// than a type with a custom marshaller.
type callRow struct {
	Time          string   `json:"time"`
	Gateway       string   `json:"gateway,omitempty"`
	Agent         string   `json:"agent"`
	SessionKey    *string  `json:"sessionKey"`
	SessionID     string   `json:"sessionId"`
	Provider      *string  `json:"provider"`
	Model         *string  `json:"model"`
	Input         int64    `json:"input"`
	Output        *int64   `json:"output"`
	CacheRead     int64    `json:"cacheRead"`
	CacheWrite    int64    `json:"cacheWrite"`
	HitRate       *float64 `json:"hitRate"`
	CostUSD       *float64 `json:"costUsd"`
	CostEstimated bool     `json:"costEstimated"`
	Heartbeat     bool     `json:"heartbeat"`
	Trigger       string   `json:"trigger"`
	Cause         *string  `json:"cause"`
	Certainty     *string  `json:"certainty"`
	LostTokens    *int32   `json:"lostTokens"`
	WastedUSD     *float64 `json:"wastedUsd"`
	Origin        *string  `json:"origin"`
	Tools         nameList `json:"tools"`
	Runtime       *string  `json:"runtime"`
}

// nameList is an array in JSON, and one cell in CSV.
type nameList []string

// MarshalCSV separates the names with spaces.
func (l nameList) MarshalCSV() ([]byte, error) { return []byte(strings.Join(l, " ")), nil }

func listToolNames(ref model.CallRef) nameList {
	names := nameList{}
	for _, toolUse := range ref.Session.GetToolUses(ref.Index) {
		names = append(names, toolUse.Name)
	}
	return names
}

func newCallRow(ref model.CallRef) callRow {
	call, session := ref.Call(), ref.Session
	isClassified := call.IsClassified || call.Cause == model.ColdStart
	return callRow{
		Time:          call.Time.String(),
		Gateway:       session.Gateway,
		Agent:         session.Agent,
		SessionKey:    session.DisplayKey().Pointer(),
		SessionID:     session.ID,
		Provider:      model.NonZero(call.Provider).Pointer(),
		Model:         model.NonZero(call.Model).Pointer(),
		Input:         call.Input,
		Output:        model.OptionalIf(!call.Flags.Has(model.OutputUnknown), call.Output).Pointer(),
		CacheRead:     call.CacheRead,
		CacheWrite:    call.CacheWrite,
		HitRate:       call.HitRate().Pointer(),
		CostUSD:       call.Cost().Pointer(),
		CostEstimated: call.Pricing == model.Estimated,
		Heartbeat:     call.Trigger == model.Heartbeat,
		Trigger:       call.Trigger.String(),
		Cause:         model.NonZero(call.Cause.String()).Pointer(),
		Certainty:     model.NonZero(call.Certainty.String()).Pointer(),
		LostTokens:    model.OptionalIf(isClassified, call.LostTokens).Pointer(),
		WastedUSD:     model.OptionalIf(isClassified && call.Wasted().Known, call.WastedUSD).Pointer(),
		Origin:        model.NonZero(call.Origin.String()).Pointer(),
		Tools:         listToolNames(ref),
		Runtime:       model.NonZero(call.Runtime).Pointer(),
	}
}

// newCallWriter returns a function that prints calls in the selected output format, under one header.
func (a *app) newCallWriter() (func([]model.CallRef) error, error) {
	switch {
	case a.flags.json:
		return a.newParallelWriter(func(out *bytes.Buffer, refs []model.CallRef) {
			encoder := newJSONEncoder(out)
			for _, ref := range refs {
				_ = encoder.Encode(newCallRow(ref)) // Every number is finite, and a buffer cannot fail.
			}
		}), nil
	case a.flags.csv:
		return a.newParallelWriter(func(out *bytes.Buffer, refs []model.CallRef) {
			rows := make([]callRow, len(refs))
			for i, ref := range refs {
				rows[i] = newCallRow(ref)
			}
			_ = writeCSV(out, rows, false) // Encoding the header has already validated the type.
		}), writeCSV[callRow](a.out, nil, true)
	}
	renderer := a.newRenderer()
	if getTerminal(a.Stdout) == nil {
		renderer.Width = 180
	}
	// Rows are streamed, so the columns are sized for the largest possible call.
	largest := model.Totals{
		Usage: model.Usage{Input: 1e6, Output: 1e5, CacheRead: 1e6, CacheWrite: 1e6}, CallCount: 1, EstimatedCount: 1, CostUSD: 10,
	}
	table := widget.MeasureTable(slices.Concat(
		[]widget.Column{
			{Title: "time", Width: 15}, {Title: "session", Width: 10, MaxWidth: 28}, {Title: "model", Width: 17, MaxWidth: 22, DropPriority: 4},
		},
		present.UsageColumns, []widget.Column{{Title: "note", Width: 16, MaxWidth: 60}}),
		[][]string{slices.Concat([]string{"", "", ""}, renderer.RenderUsageCells(largest), []string{""})}, renderer.Width)
	hasHeader := false
	write := a.newParallelWriter(func(out *bytes.Buffer, refs []model.CallRef) {
		for _, ref := range refs {
			call, note := ref.Call(), renderer.RenderCause(ref, "")
			if call.Trigger == model.Heartbeat {
				note = renderer.Join(renderer.RenderHeartbeatIcon(), note)
			}
			out.WriteString(table.RenderRow(slices.Concat([]string{call.Time.Time().Format("Jan _2 15:04:05"), ref.Session.Name(), call.Model},
				renderer.RenderUsageCells(model.SumCalls(ref.Session.Calls[ref.Index:ref.Index+1])), []string{note})...) + "\n")
		}
	})
	return func(refs []model.CallRef) error {
		if !hasHeader && len(refs) > 0 {
			hasHeader = true
			a.printLines(table.RenderHeader(renderer.Palette))
		}
		return write(refs)
	}, nil
}

// newParallelWriter returns a function that formats calls concurrently in chunks, and prints them in order.
func (a *app) newParallelWriter(format func(*bytes.Buffer, []model.CallRef)) func([]model.CallRef) error {
	const chunkSize, bufferCount = 512, 8
	var buffers [bufferCount]bytes.Buffer
	return func(refs []model.CallRef) error {
		fill := func(buffer *bytes.Buffer, first, end int) { format(buffer, refs[first:end]) }
		return parallel.ForEachOrdered(len(refs), chunkSize, buffers[:], fill, func(buffer *bytes.Buffer) error {
			_, err := buffer.WriteTo(a.out)
			return err
		})
	}
}

func (a *app) newCallsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "calls [PATH…]",
		Short: "List every model call, oldest first",
		Example: `  warmtop calls --since 1h
  warmtop calls --follow --json | jq 'select(.cause)'
  claude -p hello --output-format stream-json --verbose | warmtop calls -`,
		RunE: a.wrapRun(func(ctx context.Context) error {
			write, err := a.newCallWriter()
			if err != nil {
				return err
			}
			if follow || a.options.Stream != nil {
				return a.followCalls(ctx, write)
			}
			return a.printCalls(write)
		}),
	}
	a.addOutputFlags(command)
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing calls as they happen")
	return command
}

// printCalls prints the selected calls, with one slice of the period in memory at a time.
func (a *app) printCalls(write func([]model.CallRef) error) error {
	scan, err := a.scanSessions(watcher.SessionQuery{Filter: a.filter, NeedsCauses: true})
	if err != nil {
		return err
	}
	count := 0
	var gaps report.DataGaps
	for sliceFilter, sessions := range scan.Slices {
		totals := report.Build(slices.Values(sessions), report.Request{Filter: sliceFilter, GroupBy: report.Month})
		count += totals.Total.CallCount
		gaps.ZeroUsageCount += totals.ZeroUsageCount
		gaps.LogMissingCount += totals.LogMissingCount
		if err := write(query.SortChronologically(slices.Collect(sliceFilter.IterateSlice(sessions)))); err != nil {
			return err
		}
	}
	if count+gaps.ZeroUsageCount == 0 && !a.flags.json && !a.flags.csv {
		a.printLines(a.newRenderer().RenderNoCalls(scan.Snapshot, a.filter)...)
	}
	return a.warnMissingUsage(gaps)
}

// warnMissingUsage flushes stdout and writes the notes for gaps to stderr, for formats that have no notes.
func (a *app) warnMissingUsage(gaps report.DataGaps) error {
	if err := a.out.Flush(); err != nil {
		return err
	}
	for _, note := range present.DescribeMissingUsage(gaps) {
		a.printWarning(note)
	}
	return nil
}
