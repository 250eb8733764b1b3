package dashboard

import "slices"

// viewLocation is the navigation state: the active view, its tab and the period.
type viewLocation struct {
	// activeView is the tab's view, or one opened from it.
	activeView view
	tabIndex   int
	period     period
}

// navigationEntry is a previous location, which esc restores.
type navigationEntry struct {
	viewLocation
	search string
	// restoresPeriod is true when the navigation itself changed the period. A period chosen with the period key is
	// retained.
	restoresPeriod bool
}

const maxNavigationDepth = 32

func (s *sharedState) navigateTo(next viewLocation) {
	if next != s.location {
		s.navigationStack = append(s.navigationStack, navigationEntry{s.location, s.search, next.period != s.location.period})
		s.navigationStack = slices.Delete(s.navigationStack, 0, max(len(s.navigationStack)-maxNavigationDepth, 0))
		s.location = next
	}
}

func (s *sharedState) openView(next view) {
	s.navigateTo(viewLocation{next, s.location.tabIndex, s.location.period})
}

func (s *sharedState) canGoBack() bool { return len(s.navigationStack) > 0 || s.search != "" }

// goBack reverts search text typed since the last navigation, or else pops the navigation stack.
func (s *sharedState) goBack() {
	if len(s.navigationStack) == 0 {
		s.search = ""
		return
	}
	last := s.navigationStack[len(s.navigationStack)-1]
	if s.search != "" && s.search != last.search {
		s.search = last.search
		return
	}
	s.navigationStack = slices.Delete(s.navigationStack, len(s.navigationStack)-1, len(s.navigationStack))
	s.location.activeView = last.activeView
	s.location.tabIndex = last.tabIndex
	if last.restoresPeriod {
		s.location.period = last.period
	}
}
