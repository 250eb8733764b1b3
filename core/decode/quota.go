package decode

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// DecodeQuotas decodes the output of `openclaw status --usage --json` into quota windows and per-provider error
// messages.
func DecodeQuotas(output []byte) (quotas []model.Quota, errorMessages []string, err error) {
	// Plugins print their notices before the JSON.
	if start := bytes.Index(output, []byte("\n{")); start >= 0 && !bytes.HasPrefix(output, []byte("{")) {
		output = output[start:]
	}
	var r JSONReader
	hasUsage := false
	err = r.ReadDocument(output, func(key []byte) {
		readKeyAndStop(&r, key, "usage", func() {
			hasUsage = true
			r.ReadMember("providers", func() {
				r.ReadArray(func() {
					windows, errorMessage := readProviderQuota(&r)
					quotas = append(quotas, windows...)
					if errorMessage != "" {
						errorMessages = append(errorMessages, errorMessage)
					}
				})
			})
		})
	})
	if err == nil && !hasUsage {
		err = errors.New("JSON without a usage key")
	}
	return quotas, errorMessages, err
}

func readProviderQuota(r *JSONReader) (windows []model.Quota, errorMessage string) {
	var id, name string
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "provider":
			id = r.ReadLabel()
		case "displayName":
			name = r.ReadLabel()
		case "error":
			errorMessage = sanitize.Secrets{}.Mask(r.ReadLabel())
		case "windows":
			r.ReadArray(func() {
				if window, ok := readQuotaWindow(r); ok {
					windows = append(windows, window)
				}
			})
		default:
			r.Skip()
		}
	})
	for i := range windows {
		windows[i].Provider = id
		windows[i].Name = cmp.Or(name, id)
	}
	if errorMessage != "" {
		errorMessage = cmp.Or(name, id) + ": " + errorMessage
	}
	return windows, errorMessage
}

func readQuotaWindow(r *JSONReader) (window model.Quota, ok bool) {
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "label":
			window.Label = r.ReadLabel()
		case "usedPercent":
			var usedPercent float64
			usedPercent, ok = r.ReadNumber()
			window.RemainingRatio = (100 - min(max(usedPercent, 0), 100)) / 100
		case "resetAt":
			window.ResetAt = r.ReadTimestamp()
		default:
			r.Skip()
		}
	})
	return window, ok
}
