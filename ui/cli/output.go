package cli

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// getTerminal returns stream as a file if it is a terminal, and otherwise nil.
func getTerminal(stream io.Writer) *os.File {
	if file, isFile := stream.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// getColorProfile returns the colour support of standard output. It honours NO_COLOR.
func (a *app) getColorProfile() termenv.Profile {
	if file := getTerminal(a.Stdout); file != nil {
		return termenv.NewOutput(file, termenv.WithTTY(true)).EnvColorProfile()
	}
	return termenv.Ascii
}

// detectBackground returns the terminal background that COLORFGBG indicates.
func (a *app) detectBackground() themes.Background {
	colours := a.Env["COLORFGBG"]
	switch colour, err := strconv.Atoi(colours[strings.LastIndex(colours, ";")+1:]); {
	case err != nil:
		return themes.UnknownBackground
	case colour == 7 || colour > 8:
		return themes.Light
	}
	return themes.Dark
}

// pipeWidth is the line width if standard output is not a terminal.
const pipeWidth = 110

func (a *app) newRenderer() present.Renderer {
	renderer := present.Renderer{Palette: &widget.Palette{}, Width: pipeWidth, Now: a.now()}
	if file := getTerminal(a.Stdout); file != nil {
		renderer.Palette = widget.NewPalette(a.themes.Resolve(a.getThemeName(), a.detectBackground()), a.getColorProfile())
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			renderer.Width = min(max(width, 60), 140)
		}
	}
	return renderer
}

// printLines writes lines to the output buffer, which retains any error until the final flush.
func (a *app) printLines(lines ...string) {
	for _, line := range lines {
		_, _ = a.out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func newJSONEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

func printJSON[T any](a *app, value T) error {
	encoder := newJSONEncoder(a.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
