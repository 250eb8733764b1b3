package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/template"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
)

// formatPresets are the named --format templates, which follow OpenClaw's /usage footers.
var formatPresets = map[string]string{
	"line":   `{{.Name}} {{warmth .}} · {{percent .TurnHitRate}} hit{{if .CostUSD.Known}} · {{cost .}}{{end}}`,
	"tokens": `{{.Name}} {{.Input}} in · {{.Output}} out · {{.CacheRead}} read · {{.CacheWrite}} write`,
	"full": `{{.Name}} {{.Model}} · {{warmth .}} · {{.Input}} in · {{.Output}} out · {{.CacheRead}} read · {{.CacheWrite}} write · ` +
		`{{percent .TurnHitRate}} hit · {{context .}}{{if .CostUSD.Known}} · {{cost .}}{{end}}`,
	"today": `{{.Name}} {{warmth .}} · {{today .}}`,
}

// templateData is all the data that a --format template can access.
type templateData struct {
	status.Fields
	Today report.Row `json:"today"`
	// getCard is a function, so that a template prints only its address.
	getCard func() status.Card
}

func getCardFields(card status.Card) status.Fields {
	if card.TTLSeconds.Known {
		card.TTLSource = model.Some(present.DescribeTTLSource(card.TTL, card.TTLRoute))
	}
	return card.Fields
}

func adaptCardFormatter(write func(status.Card) string) func(templateData) string {
	return func(fields templateData) string { return write(fields.getCard()) }
}

// parseFormat returns the template for --format, or nil if text is empty.
func parseFormat(text string) (*template.Template, error) {
	if preset, ok := formatPresets[text]; ok {
		text = preset
	} else if text == "" {
		return nil, nil
	} else if !strings.Contains(text, "{{") {
		return nil, fmt.Errorf("--format %q: expected line, tokens, full, today or a template such as '{{.Name}} {{.Cache}}'", text)
	}
	tmpl, err := template.New("format").Funcs(template.FuncMap{
		"usd":     format.OptionalUSD,
		"percent": format.OptionalPercent,
		"brief":   format.OptionalCompact,
		"warmth":  adaptCardFormatter(present.FormatCacheState),
		"context": adaptCardFormatter(present.FormatContextUsage),
		"cost":    adaptCardFormatter(present.FormatTurnCost),
		"today":   func(fields templateData) string { return present.DescribeToday(fields.Today) },
		"json": func(value any) (string, error) {
			data, err := json.Marshal(value)
			return string(data), err
		},
	}).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--format: %w", err)
	}
	return tmpl, nil
}
