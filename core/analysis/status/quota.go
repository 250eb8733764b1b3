package status

import (
	"slices"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// MergeQuotas returns fetched, plus the newest reading in the runtime logs of every other usage window.
func MergeQuotas(snapshot *session.Snapshot, fetched []model.Quota) []model.Quota {
	windows := append([]model.Quota{}, fetched...)
	for _, gateway := range snapshot.Gateways {
		for _, logged := range gateway.Quotas {
			i := slices.IndexFunc(windows, func(existing model.Quota) bool {
				return existing.Provider == logged.Provider && existing.Label == logged.Label
			})
			if i < 0 {
				windows = append(windows, logged)
			} else if i >= len(fetched) && logged.SeenAt > windows[i].SeenAt {
				windows[i] = logged
			}
		}
	}
	return windows
}
