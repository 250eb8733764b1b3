package sqlite

import "os"

// isCheckpointing returns false, since Windows cannot test a lock without acquiring it.
func isCheckpointing(*os.File) bool { return false }
