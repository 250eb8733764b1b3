package command

import "os/exec"

func detachProcess(*exec.Cmd) {}
