package fileio

import "syscall"

func getChangeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }
