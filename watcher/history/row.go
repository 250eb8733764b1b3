package history

import (
	"cmp"
	"errors"

	"github.com/warmtop/warmtop/model"
)

// Row describes one stored source.
type Row struct {
	// Name is unique in the gateway. It is a location, LocationSeparator and the source's name in that location.
	Name           string
	Agent, Session string
	Entry          model.EntryMetadata
	Extent
	// ReadState is disposable data of the caller, such as the summaries of the records. It may be empty.
	ReadState []byte
}

// LocationSeparator ends the location in Row.Name.
const LocationSeparator = "//"

// Extent distinguishes an append to a source from a rewrite.
type Extent struct {
	// RecordCount is the number of requests, or of runs if there are none. LastTime is the time of the last.
	RecordCount int
	LastTime    model.Millis
}

// NewExtent returns the extent of a source with records. Only a source of one session has one.
func NewExtent(records []model.SessionRecords) (extent Extent) {
	if len(records) == 1 {
		extent.RecordCount = cmp.Or(len(records[0].Requests), len(records[0].Runs))
		extent.LastTime = getRecordTime(&records[0], extent.RecordCount-1)
	}
	return extent
}

// getRecordTime returns the time of request i, or of run i if there are no requests, or zero.
func getRecordTime(records *model.SessionRecords, i int) model.Millis {
	switch {
	case i >= 0 && i < len(records.Requests):
		return records.Requests[i].Time
	case i >= 0 && i < len(records.Runs) && len(records.Requests) == 0:
		return records.Runs[i].Start
	}
	return 0
}

// IsPrefixOf reports whether records still start with those that e describes.
func (e Extent) IsPrefixOf(records []model.SessionRecords) bool {
	return e.RecordCount == 0 || len(records) == 1 && getRecordTime(&records[0], e.RecordCount-1) == e.LastTime
}

// Revision identifies the stored state of a gateway. The zero value precedes its first write.
type Revision struct {
	// Epoch changes whenever rows are forgotten, renamed or assigned to another gateway, after which they must all be
	// listed again. Number increases with each write.
	Epoch, Number int64
}

// ErrReplaced means that a gateway no longer has the epoch that the caller knows.
var ErrReplaced = errors.New("the stored sources were replaced")
