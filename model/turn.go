package model

import "sort"

// Turn is the requests caused by one user message, heartbeat or event.
type Turn struct {
	Time    Millis
	Trigger Trigger
	// FirstCallIndex is the index of the turn's first call in its session.
	FirstCallIndex    int
	Calls             []Call
	ZeroUsageRequests []ZeroUsageRequest
}

// GroupTurns groups the session's requests into turns, oldest first.
func (s *Session) GroupTurns() []Turn {
	var turns []Turn
	if last := s.LastCall(); last != nil {
		turns = make([]Turn, 0, last.Turn+1)
	}
	return s.appendTurns(turns, 0, s.ZeroUsageRequests)
}

// GroupTurnsFrom is GroupTurns for the turns from start, which was grouped before requests were appended.
func (s *Session) GroupTurnsFrom(start Turn) []Turn {
	var turnNumber int32
	if len(start.Calls) > 0 {
		turnNumber = start.Calls[0].Turn
	} else {
		turnNumber = start.ZeroUsageRequests[0].Turn
	}
	first := sort.Search(len(s.ZeroUsageRequests), func(i int) bool { return s.ZeroUsageRequests[i].Turn >= turnNumber })
	return s.appendTurns(nil, start.FirstCallIndex, s.ZeroUsageRequests[first:])
}

// appendTurns appends the turns of the calls from index first, and of zeroUsage.
func (s *Session) appendTurns(turns []Turn, first int, zeroUsage []ZeroUsageRequest) []Turn {
	for first < len(s.Calls) || len(zeroUsage) > 0 {
		var turnNumber int32
		turn := Turn{FirstCallIndex: first}
		if len(zeroUsage) > 0 && (first == len(s.Calls) || zeroUsage[0].Time < s.Calls[first].Time) {
			turn.Time = zeroUsage[0].Time
			turn.Trigger = zeroUsage[0].Trigger
			turnNumber = zeroUsage[0].Turn
		} else {
			call := &s.Calls[first]
			turn.Time = call.Time
			turn.Trigger = call.Trigger
			turnNumber = call.Turn
		}
		for first < len(s.Calls) && s.Calls[first].Turn == turnNumber {
			first++
		}
		count := 0
		for count < len(zeroUsage) && zeroUsage[count].Turn == turnNumber {
			count++
		}
		turn.Calls = s.Calls[turn.FirstCallIndex:first]
		turn.ZeroUsageRequests = zeroUsage[:count]
		zeroUsage = zeroUsage[count:]
		turns = append(turns, turn)
	}
	return turns
}

// FindPrimaryCall returns the session index of the turn's largest break, or of its cold start.
func (t *Turn) FindPrimaryCall() (index int, ok bool) {
	largest := -1
	for i := range t.Calls {
		if call := &t.Calls[i]; call.Cause != Healthy && (largest < 0 || call.LostTokens > t.Calls[largest].LostTokens) {
			largest = i
		}
	}
	return t.FirstCallIndex + largest, largest >= 0
}

// CountFailures returns the number of failed requests in the turn.
func (t *Turn) CountFailures() int {
	count := 0
	for i := range t.ZeroUsageRequests {
		if t.ZeroUsageRequests[i].Flags.Has(Failed) {
			count++
		}
	}
	return count
}
