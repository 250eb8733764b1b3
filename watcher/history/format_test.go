package history

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"github.com/warmtop/warmtop/model"
)

// listFields returns the path and kind of every field that gob stores for valueType.
func listFields(path string, valueType reflect.Type) (list []string) {
	switch valueType.Kind() {
	case reflect.Struct:
		for field := range valueType.Fields() {
			list = append(list, listFields(path+"."+field.Name, field.Type)...)
		}
		return list
	case reflect.Slice:
		return listFields(path+"[]", valueType.Elem())
	case reflect.Array:
		return listFields(fmt.Sprintf("%s[%d]", path, valueType.Len()), valueType.Elem())
	default:
		return []string{path + " " + valueType.Kind().String()}
	}
}

// A gob silently drops a field that has been renamed.
func TestFormat1_HasEveryStoredField(t *testing.T) {
	stored, err := os.ReadFile("../../testdata/history-1/fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	current := listFields("Records", reflect.TypeFor[recordsV1]())
	for field := range strings.Lines(string(stored)) {
		if !slices.Contains(current, strings.TrimSpace(field)) {
			t.Errorf("format 1 field %s is missing from recordsV1", field)
		}
	}
}

func TestFormat_EnumValuesAreStable(t *testing.T) {
	for i, flag := range []model.Flags{
		model.OpensTurn, model.AfterCompaction, model.AfterReset, model.AfterThinkingChange, model.AfterImage, model.AfterMCPTool,
		model.Failed, model.OutputUnknown, model.ShortWrite, model.FreeOfCharge, model.TurnSum, model.LogMissing,
		model.FromHistory, model.CorrectedInput, model.CorrectedTime, model.AfterConfigChange, model.Unfinished,
	} {
		if flag != 1<<i {
			t.Errorf("expected the flag at index %d to have that bit", i)
		}
	}
	assertSequential(t, model.UnknownTrigger, model.Chat, model.Heartbeat, model.Cron, model.Subagent, model.SubagentResult, model.Exec,
		model.Event, model.AgentMessage, model.MemoryFlush)
	assertSequential(t, model.NoEnvelope, model.ConversationEnvelope, model.SenderEnvelope, model.MessageIDEnvelope, model.TelegramEnvelope,
		model.WhatsAppEnvelope, model.DiscordEnvelope, model.SlackEnvelope, model.SignalEnvelope)
	assertSequential(t, model.CompactionEvent, model.ResetEvent, model.ThinkingEvent, model.CommandEvent, model.EditEvent)
	assertSequential(t, model.Unset, model.None, model.Short, model.Long)
	assertSequential(t, model.PayerUnknown, model.PayerKey, model.PayerPlan)
	assertSequential(t, model.ProviderDefault, model.OpenClawDefault, model.EnvironmentLevel, model.GlobalLevel, model.ModelLevel, model.AgentLevel)
}

func assertSequential[T ~uint8](t *testing.T, values ...T) {
	t.Helper()
	for i, value := range values {
		if int(value) != i {
			t.Errorf("%T: expected the value %d, got %d", value, i, value)
		}
	}
}

// The index of a section is its position in the stored Parts and PartSizes.
func TestFormat_SectionOrderIsStable(t *testing.T) {
	expected := []string{"AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "HEARTBEAT.md", "BOOTSTRAP.md", "MEMORY.md", "SKILL.md"}
	if actual := model.WorkspaceSections[:]; !slices.Equal(actual, expected) {
		t.Errorf("WorkspaceSections = %q, expected %q", actual, expected)
	}
}

// fillRandomly sets every scalar in value at random, and gives every slice sliceLength elements. quick.Value alone
// leaves the slices of nested structs empty.
func fillRandomly(t *testing.T, value reflect.Value, sliceLength int, random *rand.Rand) {
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			fillRandomly(t, value.Field(i), sliceLength, random)
		}
	case reflect.Slice:
		value.Grow(sliceLength)
		value.SetLen(sliceLength)
		fallthrough
	case reflect.Array:
		for i := range value.Len() {
			fillRandomly(t, value.Index(i), sliceLength, random)
		}
	default:
		scalar, ok := quick.Value(value.Type(), random)
		if !ok {
			t.Fatalf("cannot generate a value of type %s", value.Type())
		}
		value.Set(scalar)
	}
}

func decodeChunks(chunks [][]byte) (records []model.SessionRecords, err error) {
	var decoder chunkDecoder
	for _, chunk := range chunks {
		err = cmp.Or(err, decoder.addChunk(chunk))
	}
	return decoder.records, err
}

func TestEncodeChunks_RoundTripsEveryField(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, requestCount := range []int{1, 3, chunkItemCount, 2*chunkItemCount + 1} {
		expected := make([]model.SessionRecords, 2)
		for i := range expected {
			fillRandomly(t, reflect.ValueOf(&expected[i]).Elem(), 2, random)
			expected[i].DecoderState, expected[i].Requests = model.DecoderState{}, nil
			fillRandomly(t, reflect.ValueOf(&expected[i].Requests).Elem(), requestCount, random)
		}
		if actual, err := decodeChunks(encodeChunks(expected)); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("with %d requests the decoded records differ (error %v)", requestCount, err)
		}
	}
}

func TestAddChunk_RejectsCorruptData(t *testing.T) {
	valid := encodeChunks([]model.SessionRecords{{SessionID: "session-a", Requests: make([]model.Request, 2)}})[0]
	for name, test := range map[string]struct {
		data     []byte
		expected error
	}{
		"empty":                  {nil, errChecksum},
		"modified value":         {bytes.Replace(valid, []byte("session-a"), []byte("session-b"), 1), errChecksum},
		"truncated":              {AppendChecksum(slices.Clone(valid[:len(valid)/2])), errInvalidEncoding},
		"later version":          {AppendChecksum([]byte{chunkVersion + 1}), errInvalidEncoding},
		"count beyond the bytes": {AppendChecksum(binary.AppendVarint([]byte{chunkVersion}, 1<<50)), errInvalidEncoding},
	} {
		if _, err := decodeChunks([][]byte{test.data}); !errors.Is(err, test.expected) {
			t.Errorf("%s: error = %v, expected %v", name, err, test.expected)
		}
	}
}
