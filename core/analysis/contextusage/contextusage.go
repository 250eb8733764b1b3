// Package contextusage breaks a session's context window down into items, with the cost of each.
package contextusage

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

// Item is a component of the prompt. Tokens is estimated from Chars.
type Item struct {
	Kind        string       `json:"kind"`
	Name        string       `json:"name"`
	Chars       int64        `json:"chars"`
	Tokens      int64        `json:"tokens"`
	IsTruncated bool         `json:"truncated"`
	RawChars    int64        `json:"rawChars"`
	Time        model.Millis `json:"time"`
	// WarmUSD and ColdUSD are the item's cost in one call with a cache hit and with a miss.
	WarmUSD model.Optional[float64] `json:"warmUsd"`
	ColdUSD model.Optional[float64] `json:"coldUsd"`
}

// Breakdown is the composition of one session's context.
type Breakdown struct {
	model.Identity
	Model          model.Optional[string]  `json:"model"`
	ContextUsed    model.Optional[int64]   `json:"contextUsed"`
	ContextLimit   model.Optional[int64]   `json:"contextLimit"`
	UsedRatio      model.Optional[float64] `json:"full"`
	GrowthPerTurn  model.Optional[int64]   `json:"growthPerTurn"`
	RemainingTurns model.Optional[int64]   `json:"turnsLeft"`
	// Sections sum to ContextUsed. The lists below itemize some sections, largest first.
	Sections    []Item               `json:"sections"`
	Files       []Item               `json:"files"`
	Tools       []Item               `json:"tools"`
	Skills      []Item               `json:"skills"`
	ToolResults []Item               `json:"toolResults"`
	Images      []Item               `json:"images"`
	HasReport   bool                 `json:"hasPromptReport"`
	Pruning     PruningState         `json:"pruning"`
	Limits      gatewayconfig.Limits `json:"limits"`
	Tips        []Tip                `json:"-"`

	warmRate, coldRate model.Optional[float64]
}

// The names of the sections that tips refer to.
const (
	toolsSection   = "tools"
	skillsSection  = "skills"
	resultsSection = "tool results"
	imagesSection  = "images"
)

// maxListedItems limits the lengths of ToolResults and Images.
const maxListedItems = 10

// Measure returns the breakdown of the context of card.Session. report may be nil.
func Measure(card status.Card, report *model.PromptReport, history []model.HistoryItemSize, gateway *gatewayconfig.Resolver) Breakdown {
	session := card.Session
	breakdown := Breakdown{
		Identity: card.Identity, Model: card.Model, ContextUsed: card.ContextUsed, ContextLimit: card.ContextLimit,
		HasReport: report != nil, Limits: gateway.ResolveLimits(session.Agent), GrowthPerTurn: computeGrowthPerTurn(session),
	}
	if last := session.LastCall(); last != nil && last.Pricing.HasCost() && last.Rates.IsKnown() {
		breakdown.warmRate = model.OptionalIf(last.CachedTokensAfter() > 0, last.Rates.CacheRead)
		breakdown.coldRate = model.Some(last.Rates.Input)
		if card.CachedTokens.Value > 0 {
			breakdown.coldRate = model.Some(model.ComputeRate(card.NextColdUSD.Value, card.CachedTokens.Value))
		}
	}
	if breakdown.ContextUsed.Known && breakdown.ContextLimit.Known {
		breakdown.UsedRatio = model.Ratio(breakdown.ContextUsed.Value, breakdown.ContextLimit.Value)
		if breakdown.GrowthPerTurn.Value > 0 {
			breakdown.RemainingTurns = model.Some(max(breakdown.ContextLimit.Value-breakdown.ContextUsed.Value, 0) / breakdown.GrowthPerTurn.Value)
		}
	}
	report = cmp.Or(report, &model.PromptReport{})
	breakdown.Files = breakdown.buildItems(gateway.Redactor, redact.FileName, report.Files)
	breakdown.Tools = breakdown.buildItems(gateway.Redactor, redact.ToolName, report.Tools)
	breakdown.Skills = breakdown.buildItems(gateway.Redactor, redact.SkillName, report.Skills)
	breakdown.addHistoryItems(gateway.Redactor, history, card.Route != nil && card.Route.Runtime != "")
	breakdown.allocateSections(report, session.LastCall())
	breakdown.ToolResults = breakdown.ToolResults[:min(len(breakdown.ToolResults), maxListedItems)]
	breakdown.Images = breakdown.Images[:min(len(breakdown.Images), maxListedItems)]
	breakdown.Pruning = computePruningState(session, gateway.ResolvePruning(card.Route), breakdown.ContextLimit.Value)
	breakdown.Tips = breakdown.listTips(gateway, card.Route)
	return breakdown
}

func (breakdown *Breakdown) newItem(kind, name string, chars, tokens int64) Item {
	computeCost := func(rate model.Optional[float64]) model.Optional[float64] {
		return model.OptionalIf(rate.Known, model.ComputeUSD(tokens, rate.Value))
	}
	return Item{
		Kind:     kind,
		Name:     name,
		Chars:    chars,
		RawChars: chars,
		Tokens:   tokens,
		WarmUSD:  computeCost(breakdown.warmRate),
		ColdUSD:  computeCost(breakdown.coldRate),
	}
}

func sortBySize(items []Item) []Item {
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(b.Chars, a.Chars))
	})
	return items
}

func (breakdown *Breakdown) buildItems(redactor *redact.Redactor, kind redact.NameKind, reported []model.PromptSection) []Item {
	items := make([]Item, 0, len(reported))
	for _, section := range reported {
		chars := section.Chars
		if !section.IsTruncated {
			chars = cmp.Or(chars, section.RawChars) // An external runtime adds the files itself, so only their size on disk is known.
		}
		item := breakdown.newItem(string(kind), redactor.RedactName(kind, section.Name), chars, chars/model.CharsPerToken)
		item.IsTruncated = section.IsTruncated
		item.RawChars = cmp.Or(section.RawChars, chars)
		if item.RawChars > 0 {
			items = append(items, item)
		}
	}
	return sortBySize(items)
}

// addHistoryItems lists the tool results and images of history. OpenClaw's own runtime drops old images;
// keepsImages is true for the others.
func (breakdown *Breakdown) addHistoryItems(redactor *redact.Redactor, history []model.HistoryItemSize, keepsImages bool) {
	// Anthropic counts a token for each 750 pixels; this is a 4:3 image at the size limit.
	imageTokens := breakdown.Limits.ImagePixels * breakdown.Limits.ImagePixels * 3 / 4 / 750
	breakdown.ToolResults = []Item{}
	breakdown.Images = []Item{}
	for _, size := range history {
		if size.IsImage && size.IsOld && !keepsImages {
			continue
		}
		size.Name = redactor.RedactName(redact.ToolName, size.Name)
		list := &breakdown.ToolResults
		item := breakdown.newItem("toolResult", cmp.Or(size.Name, "tool"), size.Chars, size.Chars/model.CharsPerToken)
		if size.IsImage {
			list = &breakdown.Images
			item = breakdown.newItem("image", cmp.Or(size.Name, "attachment"), size.Chars, imageTokens)
		}
		item.Time = size.Time
		*list = append(*list, item)
	}
	sortBySize(breakdown.ToolResults)
	sortBySize(breakdown.Images)
}

// allocateSections divides ContextUsed among the sections. OpenClaw may have trimmed the recorded content, so each
// section is clamped to the remainder.
func (breakdown *Breakdown) allocateSections(report *model.PromptReport, last *model.Call) {
	breakdown.Sections = []Item{}
	remaining := breakdown.ContextUsed.Value
	addSection := func(name string, tokens int64) {
		if breakdown.ContextUsed.Known {
			tokens = min(tokens, remaining)
		}
		if tokens > 0 {
			remaining -= tokens
			breakdown.Sections = append(breakdown.Sections, breakdown.newItem("section", name, tokens*model.CharsPerToken, tokens))
		}
	}
	sumTokens := func(items []Item) (tokens int64) {
		for _, item := range items {
			tokens += item.Tokens
		}
		return tokens
	}
	system := report.SystemChars / model.CharsPerToken
	tools := sumTokens(breakdown.Tools)
	if last != nil && system > 0 && int64(last.MinPromptTokens) > system {
		tools = min(tools, int64(last.MinPromptTokens)-system) // The report also lists tools that are loaded on demand.
	}
	addSection(toolsSection, tools)
	addSection("workspace files", sumTokens(breakdown.Files))
	addSection(skillsSection, report.SkillsChars/model.CharsPerToken)
	addSection("rest of system prompt", system-(model.SumChars(report.Files)+report.SkillsChars)/model.CharsPerToken)
	if !breakdown.HasReport && last != nil {
		addSection("tools and system prompt", int64(last.MinPromptTokens))
	}
	addSection(resultsSection, sumTokens(breakdown.ToolResults))
	addSection(imagesSection, sumTokens(breakdown.Images))
	addSection("conversation", remaining)
}

// growthTurnCount is the number of chat turns that GrowthPerTurn averages.
const growthTurnCount = 10

func computeGrowthPerTurn(session *model.Session) model.Optional[int64] {
	var promptSizes []int64
	for i, turn := len(session.Calls)-1, int32(-1); i >= 0 && len(promptSizes) <= growthTurnCount; i-- {
		call := &session.Calls[i]
		if call.Trigger != model.Heartbeat && call.Turn != turn {
			size := call.Prompt()
			if call.IsTurnSum(call.Request) {
				size = int64(call.ContextTokens)
			}
			if size == 0 {
				break
			}
			promptSizes = append(promptSizes, size)
			turn = call.Turn
		}
		if call.PrecedingFlags.Has(model.AfterCompaction | model.AfterReset) {
			break
		}
	}
	if len(promptSizes) < 2 {
		return model.Optional[int64]{}
	}
	return model.Some((promptSizes[0] - promptSizes[len(promptSizes)-1]) / int64(len(promptSizes)-1))
}
