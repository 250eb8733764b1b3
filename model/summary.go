package model

// Summary is the metadata of a source's records, available without loading them.
type Summary struct {
	SessionID, SessionKey string
	Release, Job          string
	Labels
	StartTime, LastEventTime Millis
	// FirstRequestTime and LastRequestTime span all requests, and FirstCallTime and LastCallTime those that used
	// tokens.
	FirstRequestTime, LastRequestTime Millis
	FirstCallTime, LastCallTime       Millis
	FirstRequestID                    uint64
	RequestCount                      int
	// IsOrdered is true if the requests are distinct and in time order as recorded.
	IsOrdered, IsFork bool
	// Routes are the distinct routes of the requests.
	Routes []RouteName
	RuntimeMetadata
	Observations CacheObservations
	// DayDigests are in ascending order of Day.
	DayDigests []DayDigest
}

// RouteName identifies a route as its source recorded it.
type RouteName struct {
	Provider, Model, API, Runtime string
}

// DayDigest is a hash of the records of one UTC day. The digests of disjoint records can be added.
type DayDigest struct {
	// Day counts the days since the Unix epoch.
	Day    int32
	Digest uint64
}

// Labels are the descriptive fields of a session.
type Labels struct {
	Title, ParentKey, Channel string
}

// EntryMetadata is what a session's entry adds to its records. The history stores it, since OpenClaw deletes the
// entry with the transcript.
type EntryMetadata struct {
	Key string
	Labels
	CorrelationID uint64
}

// MinTime returns the earlier of a and b, ignoring one that is zero.
func MinTime(a, b Millis) Millis {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
