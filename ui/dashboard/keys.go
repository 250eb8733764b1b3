package dashboard

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
)

// keyBinding is a set of keys with a footer hint and a help description. Either can be empty.
type keyBinding struct {
	key.Binding
	description string
}

// keyBindings lists every binding, in the order of the help screen.
var keyBindings []*keyBinding

func registerBinding(label, hint, description string, keys ...string) *keyBinding {
	binding := &keyBinding{key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, hint)), description}
	keyBindings = append(keyBindings, binding)
	return binding
}

var (
	viewKeys    = registerBinding("1–5", "", "choose a view", "1", "2", "3", "4", "5")
	selectKeys  = registerBinding("↑↓", "select", "select or scroll (also j, k)", "up", "k", "down", "j")
	scrollKeys  = registerBinding("↑↓", "scroll", "", selectKeys.Keys()...)
	pageKeys    = registerBinding("pgup pgdn", "", "move by a page", "pgup", "ctrl+b", "ctrl+u", "pgdown", "ctrl+f", "ctrl+d")
	endKeys     = registerBinding("g G", "", "go to the top, or the bottom", "g", "home", "G", "end")
	expandKeys  = registerBinding("←→", "unfold", "fold, or change group or agent", "left", "h", "right", "l")
	groupKeys   = registerBinding("←→", "group by", "", expandKeys.Keys()...)
	agentKeys   = registerBinding("←→", "agent", "", expandKeys.Keys()...)
	sessionKeys = registerBinding("←→", "session", "", expandKeys.Keys()...)
	focusKeys   = registerBinding("←→", "", "", expandKeys.Keys()...)
	panelKey    = registerBinding("tab", "panel", "go to the other panel", "tab", "shift+tab")
	openKey     = registerBinding("enter", "open", "open the selected row", "enter")
	closeKey    = registerBinding("enter", "", "", "enter")
	backKey     = registerBinding("esc", "back", "go back, or clear the filter", "esc", "backspace")
	breakKeys   = registerBinding("n", "next break", "an earlier break (N: later)", "n", "N")
	periodKeys  = registerBinding("p", "period", "change the period", "p", "P")
	sortKey     = registerBinding("s", "sort", "sort by the next column", "s")
	reverseKey  = registerBinding("S", "", "reverse the order", "S")
	filterKey   = registerBinding("/", "filter", "filter by name or model", "/")
	copyKey     = registerBinding("c", "copy", "copy the fix, patch or key", "c", "y")
	undoKey     = registerBinding("C", "copy undo", "", "C")
	textKey     = registerBinding("v", "show text", "show prompt and message text", "v")
	hideKey     = registerBinding("x", "", "hide names, to share the screen", "x")
	dayKey      = registerBinding("d", "day", "chart the session's day", "d")
	pauseKey    = registerBinding("space", "pause", "pause", " ")
	alertsKey   = registerBinding("a", "", "list alerts and errors", "a")
	quotaKey    = registerBinding("u", "", "ask providers for quota", "u")
	mouseKey    = registerBinding("m", "", "turn the mouse on or off", "m")
	themeKey    = registerBinding("t", "", "change the theme", "t")
	suspendKey  = registerBinding("ctrl+z", "", "suspend", "ctrl+z")
	helpKey     = registerBinding("?", "help", "show this help", "?")
	quitKey     = registerBinding("q", "quit", "quit", "q", "ctrl+c")
	acceptKey   = registerBinding("enter", "keep", "", "enter", "up", "down")
	clearKey    = registerBinding("esc", "clear", "", "esc")
)

// keyName is Bubble Tea's name for a pressed key.
type keyName string

func (k keyName) String() string { return string(k) }

var backwardKeys = []keyName{"up", "k", "left", "h", "pgup", "ctrl+b", "ctrl+u", "g", "home", "n", "P"}

// direction returns -1 for a key that moves up, left or back in time, and 1 for any other.
func (k keyName) direction() int {
	if slices.Contains(backwardKeys, k) {
		return -1
	}
	return 1
}

// keyHandler is the current action of a binding. The footer shows only bindings that have a handler.
type keyHandler struct {
	*keyBinding
	run func(pressed keyName)
}

// onPress returns a handler that calls run for any key of the binding.
func (b *keyBinding) onPress(run func()) keyHandler { return keyHandler{b, func(keyName) { run() }} }

// onMove returns a handler that calls run with the direction of the pressed key.
func (b *keyBinding) onMove(run func(direction int)) keyHandler {
	return keyHandler{b, func(pressed keyName) { run(pressed.direction()) }}
}

// enableIf returns the handler if isEnabled is true, and otherwise an inactive handler.
func (h keyHandler) enableIf(isEnabled bool) keyHandler {
	if !isEnabled {
		return keyHandler{}
	}
	return h
}

// dispatchKey runs the first of handlers that matches pressed, and reports whether one matched.
func dispatchKey(handlers []keyHandler, pressed keyName) bool {
	for _, candidate := range handlers {
		if candidate.keyBinding != nil && key.Matches(pressed, candidate.Binding) {
			candidate.run(pressed)
			return true
		}
	}
	return false
}

// wrapIndex returns index + step modulo count, in the range 0 to count-1.
func wrapIndex(index, step, count int) int { return ((index+step)%count + count) % count }
