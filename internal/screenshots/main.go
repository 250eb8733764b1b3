//go:build unix

// Command screenshots regenerates the images in docs/images from the real program. Run it from
// the top of the repository:
//
//	go run ./internal/screenshots
package main

import (
	"errors"
	"flag"
	"image/color"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/internal/terminal"
	"github.com/warmtop/warmtop/model"
)

var fontDir = flag.String("fonts", "/usr/share/fonts/truetype/dejavu", "the `directory` that contains DejaVu Sans Mono")

var (
	dark  = color.RGBA{0x16, 0x17, 0x21, 0xff}
	light = color.RGBA{0xfb, 0xfb, 0xfd, 0xff}
)

// Each screenshot is captured after its keys have been sent and its text is on the screen.
var screenshots = []struct {
	name       string
	terminal   terminal.Options
	keys, text string
}{
	{"live", terminal.Options{Width: 150, Height: 44, Background: dark}, "nnnnv", "mention the tide"},
	{"live-small", terminal.Options{Width: 80, Height: 24, Background: light}, "", "tool result pruned"},
	{"live-pane", terminal.Options{Width: 60, Height: 4, Background: dark}, "", "tool result pruned"},
	{"breaks", terminal.Options{Width: 150, Height: 28, Background: dark}, "2jj", "reuse stopped"},
	{"costs", terminal.Options{Width: 110, Height: 32, Background: dark}, "3jjj", "Each day"},
	{"day", terminal.Options{Width: 110, Height: 30, Background: light}, "3\r", "Why"},
	{"context", terminal.Options{Width: 100, Height: 30, Background: light}, "4", "Workspace files"},
	{"advice", terminal.Options{Width: 110, Height: 32, Background: dark}, "5", "Worth changing"},
}

func main() {
	flag.Parse()
	time.Local = time.UTC
	dir, err := os.MkdirTemp("", "warmtop-screenshots-")
	if err == nil {
		err = errors.Join(captureScreenshots(dir), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func captureScreenshots(dir string) error {
	program := filepath.Join(dir, "warmtop")
	stateDir := filepath.Join(dir, ".openclaw")
	if err := exec.Command("go", "build", "-o", program, ".").Run(); err != nil {
		return err
	}
	start := model.ToMillis(time.Date(2026, 10, 19, 18, 0, 0, 0, time.UTC))
	scenario, err := demo.NewScenario(stateDir, start)
	if err = errors.Join(err, scenario.RunUntil(start.Add(time.Minute))); err != nil {
		return err
	}
	for _, screenshot := range screenshots {
		command := exec.Command(program, "--at", start.Add(33*time.Second).String())
		command.Env = []string{"HOME=" + dir, "TZ=UTC"}
		screen, err := terminal.Start(command, screenshot.terminal)
		if err != nil {
			return err
		}
		err = screen.WaitForText("7 days $")
		for _, key := range screenshot.keys {
			screen.SendKeys(string(key))
			time.Sleep(200 * time.Millisecond)
		}
		err = errors.Join(err, screen.WaitForText(screenshot.text))
		time.Sleep(time.Second) // The evidence for other turns is still loading.
		err = errors.Join(err, screen.SaveScreenshot(filepath.Join("docs", "images", screenshot.name+".png"), *fontDir))
		screen.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
