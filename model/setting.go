package model

// SettingKey identifies an agent's cache retention on one route, or, with only Provider set, the billing mode of
// a provider.
type SettingKey struct {
	Agent, Provider, Model, API string
}

// SettingValue is a resolved setting and the place in the config that defines it.
type SettingValue struct {
	Value, Source string
	Level         SettingLevel
}

// SettingRecord is the value that a setting has had since the config was saved at SavedAt.
type SettingRecord struct {
	SettingKey
	SettingValue
	SavedAt Millis
}
