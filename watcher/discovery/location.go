package discovery

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/watcher/store"
)

// StoreKind is the format of a store.
type StoreKind uint8

// The values of StoreKind.
const (
	TranscriptDir StoreKind = iota
	TrajectoryDir
	SingleFile
	Database
	Trace
	RuntimeLogs
)

// StoreLocation identifies a store.
type StoreLocation struct {
	Kind StoreKind
	Path string
	// Agent is empty if the session keys determine it.
	Agent string
	// EntriesFile is the name of the session store in the directory, or beside the file.
	EntriesFile string
	// Runtime is the runtime that wrote the logs. IsShared marks the user's personal runtime home, and IsExplicit
	// logs that were passed as a PATH.
	Runtime              string
	IsShared, IsExplicit bool
	// IsSingleLog is true if Path is one log, and not a tree.
	IsSingleLog bool
	// AgentsBySubdir maps a directory directly in Path to the agent that owns its logs, in place of Agent.
	AgentsBySubdir map[string]string
}

// Equal reports whether s and other yield the same sources.
func (s StoreLocation) Equal(other StoreLocation) bool {
	return s.Path == other.Path && reflect.DeepEqual(s, other)
}

// Open returns the store at the location.
func (s StoreLocation) Open(options store.Options) store.Store {
	switch s.Kind {
	case Database:
		return store.NewDatabase(s.Path, options)
	case RuntimeLogs:
		return s.openLogs(options)
	case Trace:
		return &store.Trace{Path: s.Path}
	case SingleFile:
		return s.openSingleFile(options)
	case TrajectoryDir:
		return &store.Directory{Options: options, Root: s.Path, Classify: func(name string) (store.Source, string) {
			source, skipReason := store.ClassifyFileName(name)
			source.Format = decode.Trajectory
			return source, skipReason
		}}
	default:
		return &store.Directory{Options: options, Root: s.Path, Classify: store.ClassifyFileName, EntriesFile: s.EntriesFile}
	}
}

// openSingleFile returns a store with the file, regardless of its name, and its trajectory.
func (s StoreLocation) openSingleFile(options store.Options) *store.Directory {
	fileName := filepath.Base(s.Path)
	formats := map[string]decode.Format{fileName: store.DetectFileFormat(s.Path)}
	if stem, _, isJSONL := strings.Cut(fileName, ".jsonl"); isJSONL {
		trajectory := stem + ".trajectory.jsonl"
		formats[trajectory] = cmp.Or(formats[trajectory], decode.Trajectory)
	}
	classify := func(name string) (store.Source, string) {
		format, isSelected := formats[name]
		if !isSelected {
			return store.Source{}, ""
		}
		source, _ := store.ClassifyFileName(name)
		source.Name, source.Format, source.Session = name, format, cmp.Or(source.Session, name)
		return source, ""
	}
	return &store.Directory{
		Options: options, Root: filepath.Dir(s.Path), Classify: classify, OnlyFiles: slices.Collect(maps.Keys(formats)), EntriesFile: s.EntriesFile,
	}
}

func (s StoreLocation) openLogs(options store.Options) *store.Directory {
	runtime := session.FindRuntime(s.Runtime)
	logs := &store.Directory{Options: options, Root: s.Path, MaxDepth: runtime.MaxDepth}
	isLog := func(name string) bool { return runtime.IsLogName(filepath.Base(name)) }
	if s.IsSingleLog {
		logs.Root, logs.MaxDepth, logs.OnlyFiles = filepath.Dir(s.Path), 0, []string{filepath.Base(s.Path)}
		isLog = func(name string) bool { return name == logs.OnlyFiles[0] }
	}
	logs.Classify = func(name string) (source store.Source, skipReason string) {
		if isLog(name) {
			subdir, _, _ := strings.Cut(name, string(filepath.Separator))
			source = store.Source{Name: name, Agent: cmp.Or(s.AgentsBySubdir[subdir], s.Agent), Runtime: runtime.Name}
			source.Session, _, _ = strings.Cut(filepath.Base(name), ".jsonl")
		}
		return source, ""
	}
	return logs
}
