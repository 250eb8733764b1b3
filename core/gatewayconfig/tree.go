package gatewayconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/titanous/json5"
	"gopkg.in/yaml.v3"
)

// Limits on a config. The first two are the same as OpenClaw's.
const (
	MaxFileBytes    = 2 << 20
	MaxIncludeDepth = 10
	MaxIncludes     = 256
	MaxNesting      = 1000
)

// Tree is an untyped config. It contains secrets, so it is never printed.
type Tree = map[string]any

// ReadFile returns a file's text. The watcher supplies it, and rejects the paths that OpenClaw rejects.
type ReadFile func(path string) ([]byte, error)

// FileError is an error in one file of a config.
type FileError struct {
	Path string
	Line int64
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

// Load reads the config at path and its includes. An invalid include loses only its own settings.
func Load(path string, read ReadFile) (Tree, []*FileError) {
	l := loader{read: read}
	tree, isObject := l.loadFile(path).(Tree)
	if !isObject && len(l.errors) == 0 {
		l.addError(path, errors.New("the config is not an object"))
	}
	return tree, l.errors
}

// ParseFragment parses text, a partial config in JSON5 or, if path has that extension, YAML.
func ParseFragment(path string, text []byte) (tree Tree, err error) {
	if extension := filepath.Ext(path); extension == ".yaml" || extension == ".yml" {
		err = yaml.Unmarshal(text, &tree)
	} else {
		value, fileErr := parseJSON5(path, text)
		if fileErr != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, fileErr.Line, fileErr.Err)
		}
		tree, _ = value.(Tree)
	}
	if err == nil && len(tree) == 0 {
		err = errors.New("the fragment contains no settings")
	}
	if err != nil {
		return nil, &FileError{Path: path, Err: err}
	}
	return tree, nil
}

func parseJSON5(path string, text []byte) (any, *FileError) {
	if isNestedTooDeep(text) {
		return nil, &FileError{Path: path, Err: fmt.Errorf("values are nested more than %d deep", MaxNesting)}
	}
	var value any
	// The newline ends a comment on the last line.
	err := json5.Unmarshal(append(text[:len(text):len(text)], '\n'), &value)
	if err == nil {
		return value, nil
	}
	fileErr := &FileError{Path: path, Err: fmt.Errorf("not valid JSON5: %w", err)}
	if syntaxErr, ok := errors.AsType[*json5.SyntaxError](err); ok {
		fileErr.Line = 1 + int64(bytes.Count(text[:min(max(int(syntaxErr.Offset)-1, 0), len(text))], []byte("\n")))
	}
	return nil, fileErr
}

// isNestedTooDeep counts open brackets, since the parser has no depth limit. MaxNesting allows for the few
// brackets inside strings.
func isNestedTooDeep(text []byte) bool {
	depth := 0
	for _, character := range text {
		switch character {
		case '{', '[':
			depth++
			if depth > MaxNesting {
				return true
			}
		case '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return false
}

type loader struct {
	read         ReadFile
	includeChain []string
	fileCount    int
	errors       []*FileError
}

func (l *loader) addError(path string, err error) {
	fileErr := &FileError{Path: path, Err: err}
	if !slices.ContainsFunc(l.errors, func(existing *FileError) bool { return existing.Error() == fileErr.Error() }) {
		l.errors = append(l.errors, fileErr)
	}
}

func (l *loader) loadFile(path string) any {
	text, err := l.readFile(path)
	if err != nil {
		l.addError(path, err)
		return nil
	}
	value, fileErr := parseJSON5(path, text)
	if fileErr != nil {
		l.errors = append(l.errors, fileErr)
		return nil
	}
	l.includeChain = append(l.includeChain, path)
	defer func() { l.includeChain = l.includeChain[:len(l.includeChain)-1] }()
	return l.expandIncludes(value)
}

func (l *loader) readFile(path string) ([]byte, error) {
	l.fileCount++
	switch {
	case slices.Contains(l.includeChain, path):
		return nil, fmt.Errorf("$include cycle: %s includes itself", filepath.Base(path))
	case len(l.includeChain) > MaxIncludeDepth:
		return nil, fmt.Errorf("includes are nested more than %d deep", MaxIncludeDepth)
	case l.fileCount > MaxIncludes:
		return nil, fmt.Errorf("the config includes more than %d files", MaxIncludes)
	}
	return l.read(path)
}

func (l *loader) expandIncludes(value any) any {
	switch node := value.(type) {
	case []any:
		for i, item := range node {
			node[i] = l.expandIncludes(item)
		}
	case Tree:
		names, hasInclude := node["$include"]
		delete(node, "$include")
		for _, key := range slices.Sorted(maps.Keys(node)) {
			node[key] = l.expandIncludes(node[key])
		}
		if hasInclude {
			included := l.loadIncludes(names)
			if len(node) == 0 {
				return included
			}
			return mergeValues(included, node, concatenateLists)
		}
	}
	return value
}

func (l *loader) loadIncludes(names any) (merged any) {
	parentPath := l.includeChain[len(l.includeChain)-1]
	list, isList := names.([]any)
	if !isList {
		list = []any{names}
	}
	for _, item := range list {
		path, isPath := item.(string)
		if !isPath {
			l.addError(parentPath, errors.New("$include takes a path or a list of paths"))
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(parentPath), path)
		}
		if value := l.loadFile(path); value != nil {
			merged = mergeValues(merged, value, concatenateLists)
		}
	}
	return merged
}
