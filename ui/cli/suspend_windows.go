package cli

// HandleSuspendSignal does nothing, since Windows has no SIGTSTP.
func HandleSuspendSignal() {}
