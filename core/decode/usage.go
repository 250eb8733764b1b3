package decode

import (
	"strings"

	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/model"
)

type bucket uint8

const (
	input bucket = iota
	output
	cacheRead
	cacheWrite
	longWrite
	thinkingOutput
	toolPrompt
	// statedTotal and contextSize are only compared with the other counts.
	statedTotal
	contextSize
	bucketCount
)

// overlap describes whether a cached count is included in the input count.
type overlap uint8

const (
	separate overlap = iota
	included
	// includedUnlessNet is included, except that a field named `input` already excludes the cache.
	includedUnlessNet
)

type usageAlias struct {
	bucket  bucket
	rank    uint8
	overlap overlap
	// children are the aliases inside a nested object with this name.
	children map[string]usageAlias
}

// usageAliases maps each provider's field names to buckets. Names are listed in order of precedence, and nested
// ones as parent.child.
var usageAliases = func() map[string]usageAlias {
	type name struct {
		key     string
		overlap overlap
	}
	newNames := func(keys ...string) (names []name) {
		for _, key := range keys {
			names = append(names, name{key: key})
		}
		return names
	}
	byBucket := [bucketCount][]name{
		input: newNames("input", "inputTokens", "input_tokens", "promptTokens", "prompt_tokens", "prompt_n", "timings.prompt_n",
			"promptTokenCount", "prompt"),
		output: newNames("output", "outputTokens", "output_tokens", "completionTokens", "completion_tokens", "predicted_n",
			"timings.predicted_n", "candidatesTokenCount", "candidates"),
		cacheRead: append(newNames("cacheRead", "cache_read", "cache_read_input_tokens", "cacheReadInputTokens"),
			name{"cached_input_tokens", includedUnlessNet}, name{"cached", includedUnlessNet}, name{"cached_tokens", included},
			name{"input_tokens_details.cached_tokens", included}, name{"prompt_tokens_details.cached_tokens", included},
			name{"prompt_cache_hit_tokens", included}, name{"cachedContentTokenCount", included}),
		cacheWrite: append(newNames("cacheWrite", "cache_write", "cache_creation_input_tokens", "cacheWriteInputTokens"),
			name{"cache_write_input_tokens", includedUnlessNet},
			name{"input_tokens_details.cache_write_tokens", includedUnlessNet},
			name{"prompt_tokens_details.cache_write_tokens", includedUnlessNet},
			name{"prompt_tokens_details.cache_creation_input_tokens", includedUnlessNet}),
		longWrite:      newNames("cacheWrite1h", "cache_creation.ephemeral_1h_input_tokens"),
		thinkingOutput: newNames("thoughtsTokenCount", "thoughts"),
		toolPrompt:     newNames("toolUsePromptTokenCount", "tool"),
		statedTotal:    newNames("totalTokens"),
		contextSize:    newNames("contextUsage.promptTokens"),
	}
	table := map[string]usageAlias{}
	for kind, names := range byBucket {
		for rank, name := range names {
			parentTable, key := table, name.key
			if parent, child, isNested := strings.Cut(key, "."); isNested {
				if table[parent].children == nil {
					table[parent] = usageAlias{children: map[string]usageAlias{}}
				}
				parentTable, key = table[parent].children, child
			}
			parentTable[key] = usageAlias{bucket: bucket(kind), rank: uint8(rank + 1), overlap: name.overlap}
		}
	}
	return table
}()

// usageFields accumulates a usage object from any provider.
type usageFields struct {
	counts           [bucketCount]int64
	ranks            [bucketCount]uint8
	overlaps         [bucketCount]overlap
	isTooLarge       bool
	cost             model.CostBreakdown
	totalUSD         float64
	isProviderBilled bool
}

func (u *usageFields) read(r *JSONReader) {
	r.ReadObject(func(key []byte) {
		if string(key) == "cost" {
			u.readCost(r)
		} else if name := usageAliases[string(key)]; name.children != nil {
			r.ReadObject(func(child []byte) { u.readCount(r, name.children[string(child)]) })
		} else {
			u.readCount(r, name)
		}
	})
}

func (u *usageFields) readCount(r *JSONReader, name usageAlias) {
	if name.rank == 0 {
		r.Skip()
		return
	}
	value, isPresent := r.ReadNumber()
	if !isPresent {
		return
	}
	if name.overlap != separate && u.overlaps[name.bucket] != included {
		u.overlaps[name.bucket] = name.overlap
	}
	if currentRank := u.ranks[name.bucket]; currentRank == 0 || name.rank <= currentRank {
		u.isTooLarge = u.isTooLarge || value > MaxTokens && name.bucket != statedTotal && name.bucket != contextSize
		u.counts[name.bucket] = int64(min(max(value, 0), MaxTokens))
		u.ranks[name.bucket] = name.rank
	}
}

func (u *usageFields) readCost(r *JSONReader) {
	if r.json.Next() != jx.Object {
		u.totalUSD = r.ReadUSD()
		return
	}
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "input":
			u.cost.Input = r.ReadUSD()
		case "output":
			u.cost.Output = r.ReadUSD()
		case "cacheRead":
			u.cost.CacheRead = r.ReadUSD()
		case "cacheWrite":
			u.cost.CacheWrite = r.ReadUSD()
		case "total":
			u.totalUSD = r.ReadUSD()
		case "totalOrigin":
			u.isProviderBilled = string(r.ReadBytes()) == "provider-billed"
		default:
			r.Skip()
		}
	})
}

func (u *usageFields) hasBucket(kind bucket) bool { return u.ranks[kind] != 0 }

// normalize returns the counts with cached tokens excluded from the input.
func (u *usageFields) normalize() model.Usage {
	uncached, isNet := u.counts[input], u.ranks[input] == 1
	for _, kind := range [...]bucket{cacheRead, cacheWrite} {
		if u.overlaps[kind] == included || u.overlaps[kind] == includedUnlessNet && !isNet {
			uncached -= u.counts[kind]
		}
	}
	return model.Usage{
		Input: max(uncached, 0) + u.counts[toolPrompt], Output: u.counts[output] + u.counts[thinkingOutput],
		CacheRead: u.counts[cacheRead], CacheWrite: u.counts[cacheWrite],
	}
}

// newRequest returns a request that has only the token counts, and ShortWrite if the one-hour write is recorded as zero.
func (u *usageFields) newRequest() (request model.Request) {
	request.Usage = u.normalize()
	request.CacheWrite1h = int32(min(u.counts[longWrite], request.CacheWrite))
	if u.hasBucket(longWrite) && request.CacheWrite1h == 0 && request.CacheWrite > 0 {
		request.Flags = model.ShortWrite
	}
	return request
}

// ReadUsage reads a usage object of any provider, as a request that has only its token counts.
func (r *JSONReader) ReadUsage() (model.Request, error) {
	var u usageFields
	if u.read(r); u.isTooLarge {
		return model.Request{}, errCountTooLarge
	}
	return u.newRequest(), nil
}

// merge overwrites each count that next, a later report of the same message, provides.
func (u *usageFields) merge(next *usageFields) {
	for kind := range bucketCount {
		if next.counts[kind] > 0 || !u.hasBucket(kind) {
			u.counts[kind] = next.counts[kind]
			u.ranks[kind] = next.ranks[kind]
			u.overlaps[kind] = next.overlaps[kind]
		}
	}
	u.isTooLarge = u.isTooLarge || next.isTooLarge
	u.totalUSD = max(u.totalUSD, next.totalUSD)
}

// deriveRates returns the per-token rates implied by the recorded cost of tokens.
func (u *usageFields) deriveRates(tokens model.Usage) model.Rates {
	return model.Rates{
		Input:      model.ComputeRate(u.cost.Input, tokens.Input),
		Output:     model.ComputeRate(u.cost.Output, tokens.Output),
		CacheRead:  model.ComputeRate(u.cost.CacheRead, tokens.CacheRead),
		CacheWrite: model.ComputeRate(u.cost.CacheWrite, tokens.CacheWrite),
	}
}
