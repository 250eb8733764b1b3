package fileio

import "io/fs"

func getInodeAndChangeTime(fs.FileInfo) (inode uint64, changed int64) { return 0, 0 }

func getOwner(fs.FileInfo) string { return "" }
