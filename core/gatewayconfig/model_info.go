package gatewayconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

const (
	longContextWindow = 1_000_000
	standardWindow    = 200_000
)

// localEngines run on the local machine unless another address is configured.
var localEngines = []string{"ollama", "lmstudio", "vllm", "sglang"}

// resolveModelInfo sets the price, context window and minimum cacheable prompt of route.
func (g *Resolver) resolveModelInfo(route *model.Route, routeKey RouteKey) {
	key := strings.ToLower(routeKey.modelKey())
	host := g.resolveEndpoint(routeKey).host
	isEngine := slices.Contains(localEngines, routeKey.Provider)
	route.IsLocal = (isPrivateHost(host) || host == "" && isEngine) && !strings.HasSuffix(routeKey.Model, "cloud")
	infos := []ModelInfo{g.AgentCatalogs[routeKey.Agent][key], g.configCatalog[key]}
	if getBoolOr(g.Config.Models.Pricing.Enabled, true) && !route.IsLocal {
		infos = append(infos, g.Catalog[key])
	}
	bundled := lookUpBundledModel(routeKey)
	if isLongContext := g.isLongContextEnabled(routeKey); isLongContext && route.IsSubscription {
		bundled.ContextWindow = standardWindow
	} else if isLongContext {
		route.ContextWindow = longContextWindow
	}
	for _, info := range append(infos, bundled.ModelInfo) {
		route.ContextWindow = cmp.Or(route.ContextWindow, info.ContextWindow)
	}
	if limit := cmp.Or(g.GetAgent(routeKey.Agent).ContextTokens, g.defaults.ContextTokens); limit > 0 && !g.isKnownAtLeast(currentSchemaRelease) {
		route.ContextWindow = min(cmp.Or(route.ContextWindow, limit), limit)
	}
	route.MinCacheableTokens = bundled.minPrompt

	userPrice, hasUserPrice := lookUpOverride(g.UserConfig.Prices, routeKey)
	isPriced := slices.ContainsFunc(infos, func(info ModelInfo) bool { return info.Price.IsKnown() })
	isZeroPriced := slices.ContainsFunc(infos, func(info ModelInfo) bool { return info.IsZeroPriced })
	if hasUserPrice {
		route.Price = model.Price{Rates: userPrice.Rates(), Source: userConfigSource}
		route.IsFree = !route.Price.IsKnown()
	} else {
		route.IsFree = route.IsLocal && !isPriced && (isZeroPriced || isEngine) ||
			routeKey.Provider == "openrouter" && strings.HasSuffix(routeKey.Model, ":free")
	}
	if route.IsFree {
		route.IsSubscription = false
		route.IsAssumedBilled = false
		return
	}
	for _, info := range append(infos, bundled.ModelInfo) {
		fillPrice(route, info.Price, bundled.Price)
	}
}

// fillPrice fills the unset rates of route from price, unless price is implausible compared with reference.
func fillPrice(route *model.Route, price, reference model.Price) {
	rates := price.GetRates(0)
	oneToken := model.Usage{Input: 1}
	if rates.Input > 0 && !model.IsPlausibleCost(rates.ComputeCost(oneToken).Total(), oneToken, reference.Rates) {
		if !route.Price.IsKnown() {
			route.RejectedPrice = price
		}
		return
	}
	if !route.Price.IsKnown() && price.IsKnown() {
		route.Price = price
	}
	route.Price.Rates = route.Price.Rates.Or(price.Rates)
}

// isLongContextEnabled reports whether context1m is set, on a release that supports it.
func (g *Resolver) isLongContextEnabled(routeKey RouteKey) bool {
	value, _ := lookUpParam(g.listParamLayers(routeKey), "context1m")
	return value == "true" && !g.isKnownAtLeast(release2026v9) &&
		(strings.Contains(routeKey.Model, "opus") || strings.Contains(routeKey.Model, "sonnet"))
}

// tailscaleRange is the address range that Tailscale assigns.
var tailscaleRange = netip.MustParsePrefix("100.64.0.0/10")

// isPrivateHost reports whether host is on this machine or network, where catalog prices do not apply.
func isPrivateHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified() || tailscaleRange.Contains(address)
	}
	suffix := host[strings.LastIndex(host, ".")+1:]
	return host != "" && suffix == host || slices.Contains([]string{"localhost", "local", "internal", "lan"}, suffix)
}
