package pricing_test

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// pricingCase is one call and its expected price. By default it writes 100,000 tokens on Opus, which lists at
// $0.625.
type pricingCase struct {
	config, userConfig, route, api string
	payer                          model.Payer
	request                        model.Request
	recordedRates                  model.Rates
	runRetention                   model.Retention
	mode                           pricing.Mode

	pricing model.Pricing
	usd     float64
}

func (e pricingCase) priceCall(t *testing.T) *model.Call {
	t.Helper()
	tree, err := gatewayconfig.ParseFragment("c.json5", []byte("{x: 1, "+e.config+"}"))
	userConfig, userConfigErr := userconfig.Parse([]byte(e.userConfig))
	if err = cmp.Or(err, userConfigErr); err != nil {
		t.Fatal(err)
	}
	resolved, _ := gatewayconfig.Resolve(tree, nil)
	provider, name, _ := strings.Cut(cmp.Or(e.route, "anthropic/claude-opus-4-6"), "/")
	pricer := pricing.NewPricer(gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: resolved, UserConfig: userConfig}), &model.Session{},
		model.ModelRates{Provider: provider, Model: name, API: e.api, Payer: e.payer, RecordedRates: e.recordedRates})
	e.request.Usage = cmp.Or(e.request.Usage, model.Usage{CacheWrite: 100_000})
	call := &model.Call{Request: &e.request}
	pricer.PriceCall(call, e.runRetention, cmp.Or(e.mode, pricing.Auto))
	return call
}

func assertPrices(t *testing.T, cases map[string]pricingCase) {
	t.Helper()
	for name, e := range cases {
		if call := e.priceCall(t); call.Pricing != e.pricing || math.Abs(call.CostUSD-e.usd) > 1e-9 {
			t.Errorf("%s: got $%g as kind %d, expected $%g as kind %d", name, call.CostUSD, call.Pricing, e.usd, e.pricing)
		}
	}
}

func newRecordedRequest(usd float64) model.Request { return model.Request{RecordedUSD: usd} }

func TestPriceCall_BillingMode(t *testing.T) {
	profiles := func(provider string, modes ...string) (text string) {
		for _, mode := range modes {
			text += mode + `: {provider: "` + provider + `", mode: "` + mode + `"},`
		}
		return `auth: {order: {anthropic: ["oauth"]}, profiles: {` + text + `}}`
	}
	const gpt, cli = "openai/gpt-5.4", "claude-cli/claude-opus-4-6"
	plan, mixed := profiles("anthropic", "oauth", "token"), profiles("anthropic", "oauth", "api_key")
	assertPrices(t, map[string]pricingCase{
		"every profile is a plan":   {config: plan, request: newRecordedRequest(1), pricing: model.OnSubscription},
		"a plan, asked for dollars": {config: plan, mode: pricing.Always, pricing: model.Estimated, usd: 0.625},
		"a plan and a key":          {config: mixed, request: newRecordedRequest(1), pricing: model.Recorded, usd: 1},
		"the billed route":          {config: profiles("openai", "oauth"), route: gpt, api: "openai-responses", pricing: model.Estimated, usd: 0.25},
		"the plan's route":          {config: profiles("openai", "api_key"), route: gpt, api: "openai-chatgpt-responses", pricing: model.OnSubscription},
		"a pasted key":              {config: profiles("deepseek", "token"), route: "deepseek/x", request: newRecordedRequest(1), pricing: model.Recorded, usd: 1},
		"Claude Code":               {route: cli, pricing: model.OnSubscription},
		"Claude Code with a key":    {route: cli, payer: model.PayerKey, pricing: model.Estimated, usd: 0.625},
		"a log that shows a plan":   {route: gpt, api: "openai-responses", payer: model.PayerPlan, pricing: model.OnSubscription},
		"the user's word":           {config: plan, userConfig: "billing: {anthropic: api}", payer: model.PayerPlan, pricing: model.Estimated, usd: 0.625},
		"no dollars wanted":         {request: newRecordedRequest(1), mode: pricing.Never},
	})
	for text, expected := range map[string]bool{
		"": true, mixed: true, plan: false, profiles("anthropic", "api_key"): false, `models: {providers: {anthropic: {apiKey: "sk-1"}}}`: false,
	} {
		if actual := (pricingCase{config: text}).priceCall(t).IsAssumedBilled; actual != expected {
			t.Errorf("%s: IsAssumedBilled = %t, expected %t", text, actual, expected)
		}
	}
}

func formatModelConfig(address, cost string) string {
	return `models: {providers: {anthropic: {baseUrl: "` + address + `", models: [{id: "claude-opus-4-6", cost: {` + cost + `}}]}}}`
}

func TestPriceCall_FreeCall(t *testing.T) {
	const zeros = "input: 0, output: 0"
	assertPrices(t, map[string]pricingCase{
		"billed at zero":          {request: model.Request{Flags: model.FreeOfCharge}, pricing: model.Recorded},
		"zeros on this machine":   {config: formatModelConfig("http://[::1]:80", zeros), pricing: model.Recorded},
		"zeros on this network":   {config: formatModelConfig("http://gpu-box:80", zeros), pricing: model.Recorded},
		"the user's zeros":        {userConfig: "prices: {anthropic: {input: 0}}", pricing: model.Recorded},
		"a local engine":          {route: "ollama/qwen3:8b", pricing: model.Recorded},
		"OpenRouter's free model": {route: "openrouter/deepseek/deepseek-v4-pro:free", pricing: model.Recorded},
		"a local engine's cloud":  {route: "ollama/glm-5:cloud"},
		"zeros elsewhere":         {config: formatModelConfig("https://proxy.example", zeros), pricing: model.Estimated, usd: 0.625},
		"a local proxy":           {config: `models: {providers: {anthropic: {baseUrl: "http://localhost"}}}`, pricing: model.Estimated, usd: 0.625},
		"a cost beside zeros":     {config: formatModelConfig("http://localhost", zeros), request: newRecordedRequest(1), pricing: model.Recorded, usd: 1},
	})
}

func TestPriceCall_ImplausibleCost(t *testing.T) {
	perToken := model.Rates{CacheWrite: 6.25e-6}
	assertPrices(t, map[string]pricingCase{
		"a millionth":           {request: newRecordedRequest(6.25e-7), recordedRates: perToken, pricing: model.Estimated, usd: 0.625},
		"from a price as wrong": {config: formatModelConfig("", "input: 5e-6, cacheWrite: 6.25e-6"), request: newRecordedRequest(6.25e-7), recordedRates: perToken, pricing: model.Estimated, usd: 0.625},
		"a thousandfold":        {request: newRecordedRequest(625), pricing: model.Estimated, usd: 0.625},
		"with no list price":    {route: "hub/x", request: newRecordedRequest(6.25e-7)},
		"a discount":            {request: newRecordedRequest(0.01), pricing: model.Recorded, usd: 0.01},
	})
	if !pricing.HasImplausibleCost(pricingCase{request: newRecordedRequest(625)}.priceCall(t)) || pricing.HasImplausibleCost(pricingCase{request: newRecordedRequest(1)}.priceCall(t)) {
		t.Error("expected HasImplausibleCost for $625 and not for $1")
	}
}

func TestPriceCall_TurnSumUsesBaseTier(t *testing.T) {
	const tiered = "openai/gpt-6-sol"
	input := func(tokens int64, flags model.Flags) model.Request {
		return model.Request{Usage: model.Usage{Input: tokens}, Flags: flags}
	}
	assertPrices(t, map[string]pricingCase{
		"one large call":        {route: tiered, request: input(300_000, 0), pricing: model.Estimated, usd: 1.2},
		"a marked sum":          {route: tiered, request: input(300_000, model.TurnSum), pricing: model.Estimated, usd: 0.6},
		"over twice the window": {route: tiered, request: input(3_000_000, 0), pricing: model.Estimated, usd: 6},
		"Gemini Pro":            {route: "google/gemini-2.5-pro", request: input(400_000, 0), pricing: model.Estimated, usd: 1},
	})
}

func TestPriceCall_OneHourWrite(t *testing.T) {
	const compatibleConfig = `models: {providers: {kimi: {api: "anthropic-messages", models: [{id: "k2", cost: {input: 1, cacheWrite: 1.5}}]}}}`
	cases := map[string]pricingCase{
		"estimated":             {runRetention: model.Long, pricing: model.Estimated, usd: 1},
		"recorded by kind":      {runRetention: model.Long, request: newRecordedRequest(0.625), recordedRates: model.Rates{CacheWrite: 6.25}, pricing: model.Recorded, usd: 1},
		"recorded as a total":   {runRetention: model.Long, request: newRecordedRequest(0.625), pricing: model.Recorded, usd: 1},
		"recorded rightly":      {request: model.Request{RecordedUSD: 1, CacheWrite1h: 100_000}, pricing: model.Recorded, usd: 1},
		"another maker's model": {config: compatibleConfig, route: "kimi/k2", runRetention: model.Long, pricing: model.Estimated, usd: 0.15},
		"the same, by count":    {config: compatibleConfig, route: "kimi/k2", request: model.Request{CacheWrite1h: 100_000}, pricing: model.Estimated, usd: 0.15},
	}
	assertPrices(t, cases)
	for name, e := range cases {
		if actual := model.ComputeUSD(100_000, e.priceCall(t).GetWriteRate(model.Long)); math.Abs(actual-e.usd) > 1e-9 {
			t.Errorf("%s: one-hour write costs $%g, expected $%g", name, actual, e.usd)
		}
	}
	assertPrices(t, map[string]pricingCase{
		"only configured": {config: `agents: {defaults: {params: {cacheRetention: "long"}}}`, pricing: model.Estimated, usd: 0.625},
		"another total":   {runRetention: model.Long, request: newRecordedRequest(0.7), pricing: model.Recorded, usd: 0.7},
	})
}
