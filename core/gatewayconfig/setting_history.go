package gatewayconfig

import (
	"maps"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// SettingHistory holds the successive values of each setting, oldest first. It is immutable.
type SettingHistory map[model.SettingKey][]model.SettingRecord

// With returns the history with records added. A record replaces one with the same key and time.
func (h SettingHistory) With(records []model.SettingRecord) SettingHistory {
	merged := make(SettingHistory, len(h))
	maps.Copy(merged, h)
	for _, record := range records {
		values := slices.DeleteFunc(slices.Clone(merged[record.SettingKey]), func(other model.SettingRecord) bool { return other.SavedAt == record.SavedAt })
		merged[record.SettingKey] = slices.Insert(values, model.SearchByTime(values, record.SavedAt, getSavedAt), record)
	}
	return merged
}

func getSavedAt(record *model.SettingRecord) model.Millis { return record.SavedAt }

// findAt returns the value of key for a call at timestamp, and the time at which the next value begins, or zero.
// The oldest value covers all earlier calls. The value is nil if key has no history.
func (h SettingHistory) findAt(key model.SettingKey, timestamp model.Millis) (value *model.SettingValue, until model.Millis) {
	records := h[key]
	if len(records) == 0 {
		return nil, 0
	}
	next := max(model.SearchByTime(records, timestamp, getSavedAt), 1)
	if next < len(records) {
		until = records[next].SavedAt + 1
	}
	return &records[next-1].SettingValue, until
}

// FindChanges returns the records to add for the values in current that differ from the newest. saveTimes are the
// candidates for the time of the change, the most reliable first. If none is later than the newest record, the
// same files have resolved differently, and that record is replaced.
func (h SettingHistory) FindChanges(current map[model.SettingKey]model.SettingValue, saveTimes []model.Millis) (changes []model.SettingRecord) {
	for key, value := range current {
		var newest model.SettingRecord
		if records := h[key]; len(records) > 0 {
			// A config that does not exist has no save time, and cannot supersede one that did.
			if newest = records[len(records)-1]; newest.SettingValue == value || len(saveTimes) == 0 && newest.SavedAt != 0 {
				continue
			}
		}
		change := model.SettingRecord{SettingKey: key, SettingValue: value, SavedAt: newest.SavedAt}
		if i := slices.IndexFunc(saveTimes, func(savedAt model.Millis) bool { return savedAt >= newest.SavedAt }); i >= 0 {
			change.SavedAt = saveTimes[i]
		}
		changes = append(changes, change)
	}
	return changes
}

// ListSettings returns the current retention of each route in routeKeys, and the billing mode of each provider
// that offers a subscription.
func (g *Resolver) ListSettings(routeKeys []RouteKey) map[model.SettingKey]model.SettingValue {
	settings := map[model.SettingKey]model.SettingValue{}
	for _, provider := range subscriptionProviders {
		mode, source := g.resolveProviderAuthMode(provider)
		settings[model.SettingKey{Provider: provider}] = model.SettingValue{Value: string(mode), Source: source}
	}
	for _, routeKey := range routeKeys {
		if routeKey.Runtime == "" {
			route := g.ResolveRoute(routeKey)
			settings[routeKey.retentionKey()] = model.SettingValue{Value: route.Retention.String(), Source: route.RetentionSource, Level: route.RetentionLevel}
		}
	}
	return settings
}

func (a RouteKey) retentionKey() model.SettingKey {
	return model.SettingKey{Agent: a.Agent, Provider: a.Provider, Model: a.Model, API: a.API}
}

// pastSettings are the recorded values that apply to a route in some period. A nil value defers to the config.
type pastSettings struct {
	billing, retention *model.SettingValue
}

type pastRouteKey struct {
	RouteKey
	pastSettings
}

// ResolveRouteAt resolves routeKey with the retention and billing mode that were in effect at timestamp. The
// result also applies to later calls before until, or to all if until is zero. The resolver must not be redacted.
func (g *Resolver) ResolveRouteAt(routeKey RouteKey, timestamp model.Millis) (route *model.Route, until model.Millis) {
	var past pastSettings
	past.billing, until = g.SettingHistory.findAt(model.SettingKey{Provider: routeKey.Provider}, timestamp)
	if routeKey.Runtime == "" {
		var retentionUntil model.Millis
		past.retention, retentionUntil = g.SettingHistory.findAt(routeKey.retentionKey(), timestamp)
		until = model.MinTime(until, retentionUntil)
	}
	cached, ok := g.pastRoutes.Load(pastRouteKey{routeKey, past})
	if !ok {
		current := g.ResolveRoute(routeKey)
		route = g.buildRoute(routeKey, past)
		route.SupersededBy = current
		if hasSameSettings(route, current) {
			route = current
		}
		cached, _ = g.pastRoutes.LoadOrStore(pastRouteKey{routeKey, past}, route)
	}
	return cached.(*model.Route), until
}

func hasSameSettings(a, b *model.Route) bool {
	return a.Retention == b.Retention && a.RetentionSource == b.RetentionSource &&
		a.IsSubscription == b.IsSubscription && a.IsAssumedBilled == b.IsAssumedBilled && a.AuthSource == b.AuthSource
}

// applyRetentionSetting replaces the retention of route, and the TTL that follows from it, with setting.
func applyRetentionSetting(route *model.Route, setting model.SettingValue) {
	retention := model.ParseRetention(setting.Value)
	if retention == route.Retention && setting.Source == route.RetentionSource {
		return
	}
	route.Retention, route.RetentionSource, route.RetentionLevel = retention, setting.Source, setting.Level
	route.HasTTLOverride = setting.Level == model.EnvironmentLevel
	route.TTL = route.GetTTL(retention)
	if retention == model.Unset && route.Family != model.ClaudeHost && route.Family != model.OpenAI {
		route.TTL = 0
	}
}
