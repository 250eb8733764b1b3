package history

import "github.com/warmtop/warmtop/model"

// This file is the layout of records in format 2. Values are identified by their position here, so no name or field
// order in the model package is part of the format. To add a value, increment chunkVersion and code the value only
// in chunks of at least that version.

const (
	// chunkVersion is the first byte of each chunk.
	chunkVersion = 1
	// chunkItemCount is the number of items of each list in one chunk. An append rewrites only a list's last chunk.
	chunkItemCount = 1024
)

// encodeChunks returns the chunks of records, which has one element for each session of a source.
func encodeChunks(records []model.SessionRecords) (chunks [][]byte) {
	const typicalRequestBytes, typicalRunBytes = 48, 192
	for i := range records {
		r := &records[i]
		itemCount := max(len(r.Requests), len(r.Events), len(r.Runs), len(r.ToolResults), len(r.CorrelationIDs), len(r.ModelRates), len(r.Quotas), len(r.ToolLists))
		for first, isLast := 0, false; !isLast; first += chunkItemCount {
			isLast = first+chunkItemCount >= itemCount
			size := 512 + typicalRequestBytes*min(len(r.Requests), chunkItemCount) + typicalRunBytes*min(len(r.Runs), chunkItemCount)
			c := codec{data: append(make([]byte, 0, size), chunkVersion)}
			c.codeChunk(r, first, &isLast)
			chunks = append(chunks, AppendChecksum(c.data))
		}
	}
	return chunks
}

// chunkDecoder rebuilds the records of a source from its chunks.
type chunkDecoder struct {
	records []model.SessionRecords
	// current is the session whose last chunk has not been added yet, if isIncomplete is true.
	current      model.SessionRecords
	isIncomplete bool
}

func (d *chunkDecoder) addChunk(chunk []byte) error {
	data, err := VerifyChecksum(chunk)
	if err != nil {
		return err
	}
	if len(data) == 0 || data[0] != chunkVersion {
		return errInvalidEncoding
	}
	c, isLast := codec{data: data[1:], isDecoding: true}, false
	if c.codeChunk(&d.current, 0, &isLast); c.isInvalid {
		return errInvalidEncoding
	}
	if d.isIncomplete = !isLast; isLast {
		d.records, d.current = append(d.records, d.current), model.SessionRecords{}
	}
	return nil
}

// codeChunk codes the items of each list from index first. A session's last chunk also has its other values.
func (c *codec) codeChunk(r *model.SessionRecords, first int, isLast *bool) {
	end := first + chunkItemCount
	codeList(c, &r.ModelRates, first, end, (*codec).codeModelRates)
	codeList(c, &r.Requests, first, end, (*codec).codeRequest)
	codeList(c, &r.Events, first, end, (*codec).codeEvent)
	codeList(c, &r.Runs, first, end, (*codec).codeRun)
	codeList(c, &r.ToolLists, first, end, (*codec).codeToolList)
	codeList(c, &r.ToolResults, first, end, (*codec).codeToolResult)
	codeList(c, &r.CorrelationIDs, first, end, (*codec).codeHash)
	codeList(c, &r.Quotas, first, end, (*codec).codeQuota)
	if c.codeBool(isLast); !*isLast {
		return
	}
	c.codeStrings(&r.SessionID, &r.SessionKey, &r.Release, &r.Job, &r.Title, &r.ParentKey, &r.Channel, &r.Runtime, &r.Parent, &r.Thinking)
	c.codeTime(&r.StartTime)
	c.codeTime(&r.LastEventTime)
	c.codeTime(&r.PendingRequestTime)
	c.codeBool(&r.IsFork)
	c.codeBool(&r.IsStartedByOpenClaw)
	codeInt(c, &r.PendingFlags)
	codeInt(c, &r.Trigger)
	codeInt(c, &r.Envelope)
	c.codeHash(&r.Workspace)
	c.codeHash(&r.RunID)
}

func (c *codec) codeStrings(values ...*string) {
	for _, value := range values {
		c.codeString(value)
	}
}

func (c *codec) codeModelRates(m *model.ModelRates) {
	c.codeStrings(&m.Provider, &m.Model, &m.API, &m.Runtime)
	codeInt(c, &m.Payer)
	c.codeFloat(&m.RecordedRates.Input)
	c.codeFloat(&m.RecordedRates.Output)
	c.codeFloat(&m.RecordedRates.CacheRead)
	c.codeFloat(&m.RecordedRates.CacheWrite)
}

func (c *codec) codeRequest(r *model.Request) {
	c.codeTime(&r.Time)
	c.codeHash(&r.ID)
	codeInt(c, &r.Input)
	codeInt(c, &r.Output)
	codeInt(c, &r.CacheRead)
	codeInt(c, &r.CacheWrite)
	c.codeFloat(&r.RecordedUSD)
	codeInt(c, &r.CacheWrite1h)
	codeInt(c, &r.ContextTokens)
	codeInt(c, &r.DurationMillis)
	codeInt(c, &r.RatesIndex)
	codeInt(c, &r.Flags)
	codeInt(c, &r.ToolListKey)
	codeInt(c, &r.Trigger)
	codeInt(c, &r.Envelope)
}

func (c *codec) codeEvent(e *model.SessionEvent) {
	c.codeTime(&e.Time)
	codeInt(c, &e.Kind)
	codeInt(c, &e.TokensBefore)
	codeInt(c, &e.TokensAfter)
	c.codeStrings(&e.From, &e.To)
}

func (c *codec) codeRun(r *model.Run) {
	c.codeTime(&r.Start)
	c.codeTime(&r.End)
	codeInt(c, &r.Position)
	for _, hash := range [...]*uint64{&r.ID, &r.Model, &r.Config, &r.Tools, &r.ToolNames, &r.System, &r.Prefix, &r.Suffix, &r.Date} {
		c.codeHash(hash)
	}
	c.codeStrings(&r.Release, &r.Channel, &r.Thinking)
	const sectionCount = 9
	for i := range sectionCount {
		codeInt(c, &r.Sections[i])
		codeInt(c, &r.SectionSizes[i])
	}
	codeInt(c, &r.ToolCount)
	codeInt(c, &r.ToolChars)
	codeInt(c, &r.SystemChars)
	codeInt(c, &r.SuffixChars)
	codeInt(c, &r.Retention)
	codeInt(c, &r.Trigger)
	c.codeBool(&r.IsFallback)
}

func (c *codec) codeToolList(l *model.ToolList) {
	codeInt(c, &l.Key)
	codeList(c, &l.Names, 0, len(l.Names), (*codec).codeString)
}

func (c *codec) codeToolResult(t *model.ToolResult) {
	c.codeTime(&t.Time)
	codeInt(c, &t.Position)
	codeInt(c, &t.Bytes)
}

func (c *codec) codeQuota(q *model.QuotaReading) {
	c.codeTime(&q.Time)
	c.codeTime(&q.ResetAt)
	c.codeStrings(&q.Provider, &q.Limit)
	codeInt(c, &q.Length)
	c.codeFloat(&q.UsedPercent)
}

// codeEntry codes the entry column of a source.
func (c *codec) codeEntry(e *model.EntryMetadata) {
	c.codeStrings(&e.Key, &e.Title, &e.ParentKey, &e.Channel)
	c.codeHash(&e.CorrelationID)
}

func encodeEntry(entry model.EntryMetadata) []byte {
	var c codec
	c.codeEntry(&entry)
	return c.data
}
