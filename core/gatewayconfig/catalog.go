package gatewayconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// ModelInfo is a catalog's price and context window for one model.
type ModelInfo struct {
	Price model.Price
	// IsZeroPriced is true if the catalog lists prices and all are zero.
	IsZeroPriced  bool
	ContextWindow int64
}

// Catalog maps a lower-case provider/model key to its ModelInfo.
type Catalog map[string]ModelInfo

// Add merges the prices and context windows in data, which is models.json, a plugin catalog, the config's `models`
// block or the cached remote catalog. No other field is decoded, since these files also contain API keys.
func (c Catalog) Add(data []byte, origin string) error {
	var r decode.JSONReader
	var bundle []byte
	err := r.ReadDocument(data, func(key []byte) {
		switch string(key) {
		case "bundle_json":
			bundle = r.ReadBytes()
		case "providers":
			r.ReadObject(func(provider []byte) {
				r.ReadMember("models", func() { r.ReadArray(func() { c.readModel(&r, string(provider), origin) }) })
			})
		case "pricing":
			r.ReadObject(func(name []byte) { c.mergeModel(string(name), ModelInfo{Price: readPrice(&r, origin)}) })
		default:
			r.Skip()
		}
	})
	if err == nil && bundle != nil {
		return c.Add(bundle, origin)
	}
	return err
}

func (c Catalog) readModel(r *decode.JSONReader, provider, origin string) {
	var id string
	var info ModelInfo
	var contextTokens int64
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "id":
			id = string(r.ReadBytes())
		case "cost":
			info.Price = readPrice(r, origin)
			info.IsZeroPriced = !info.Price.IsKnown()
		case "contextWindow":
			info.ContextWindow = r.ReadCount()
		case "contextTokens":
			contextTokens = r.ReadCount()
		default:
			r.Skip()
		}
	})
	info.ContextWindow = cmp.Or(contextTokens, info.ContextWindow)
	c.mergeModel(provider+"/"+id, info)
}

// mergeModel fills the unset fields of the entry for name from info.
func (c Catalog) mergeModel(name string, info ModelInfo) {
	name = strings.ToLower(name)
	existing := c[name]
	if !existing.Price.IsKnown() {
		existing.Price = info.Price
		existing.IsZeroPriced = existing.IsZeroPriced || info.IsZeroPriced
	}
	existing.ContextWindow = cmp.Or(existing.ContextWindow, info.ContextWindow)
	c[name] = existing
}

func readPrice(r *decode.JSONReader, origin string) model.Price {
	price := model.Price{Source: origin}
	r.ReadObject(func(key []byte) {
		if string(key) != "tieredPricing" {
			readRate(r, key, &price.Rates)
			return
		}
		r.ReadArray(func() {
			var tier model.Tier
			r.ReadObject(func(key []byte) {
				if string(key) != "range" {
					readRate(r, key, &tier.Rates)
					return
				}
				var bounds []int64
				r.ReadArray(func() { bounds = append(bounds, r.ReadCount()) })
				if len(bounds) > 0 {
					tier.MinPromptTokens = bounds[0]
				}
			})
			price.Tiers = append(price.Tiers, tier)
		})
	})
	slices.SortFunc(price.Tiers, func(a, b model.Tier) int { return cmp.Compare(a.MinPromptTokens, b.MinPromptTokens) })
	return price
}

func readRate(r *decode.JSONReader, key []byte, rates *model.Rates) {
	switch string(key) {
	case "input":
		rates.Input = r.ReadUSD()
	case "output":
		rates.Output = r.ReadUSD()
	case "cacheRead":
		rates.CacheRead = r.ReadUSD()
	case "cacheWrite":
		rates.CacheWrite = r.ReadUSD()
	default:
		r.Skip()
	}
}
