//go:build unix

package terminal

import (
	"cmp"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"

	uv "github.com/charmbracelet/ultraviolet"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const (
	cellWidth, cellHeight = 12, 24
	fontSize, baseline    = 20, 19
	margin                = 14
)

// SaveScreenshot writes the screen to path as a PNG. fontDir must contain DejaVu Sans Mono, regular and bold.
func (t *Terminal) SaveScreenshot(path, fontDir string) error {
	var faces [2]font.Face
	for i, name := range []string{"DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"} {
		data, err := os.ReadFile(filepath.Join(fontDir, name))
		if err != nil {
			return err
		}
		parsed, err := opentype.Parse(data)
		if err != nil {
			return err
		}
		if faces[i], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: 72}); err != nil {
			return err
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(file, t.renderImage(faces)), file.Close())
}

func (t *Terminal) renderImage(faces [2]font.Face) image.Image {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	background := cmp.Or(t.Background, color.Color(color.Black))
	text := color.Color(color.RGBA{0xd8, 0xdc, 0xe8, 0xff})
	if red, _, _, _ := background.RGBA(); red > 0x8000 {
		text = color.RGBA{0x24, 0x28, 0x33, 0xff}
	}
	canvas := image.NewRGBA(image.Rect(0, 0, t.Width*cellWidth+2*margin, t.Height*cellHeight+2*margin))
	fillRectangle(canvas, canvas.Bounds(), background, 1)
	for y := range t.Height {
		for x := range t.Width {
			cell := t.emulator.CellAt(x, y)
			if cell == nil || cell.Content == "" {
				continue
			}
			bounds := image.Rect(0, 0, cellWidth, cellHeight).Add(image.Pt(margin+x*cellWidth, margin+y*cellHeight))
			foreground, face := cmp.Or(cell.Style.Fg, text), faces[0]
			if cell.Style.Attrs&uv.AttrBold != 0 {
				face = faces[1]
			}
			if cell.Style.Attrs&uv.AttrFaint != 0 {
				foreground = applyOpacity(foreground, 0.55)
			}
			fillRectangle(canvas, bounds, cmp.Or(cell.Style.Bg, background), 1)
			if !drawBlockElement(canvas, bounds, []rune(cell.Content)[0], foreground) {
				drawer := font.Drawer{
					Dst: canvas, Src: image.NewUniform(foreground), Face: face, Dot: fixed.P(bounds.Min.X, bounds.Min.Y+baseline),
				}
				drawer.DrawString(cell.Content)
			}
		}
	}
	return canvas
}

func applyOpacity(foreground color.Color, opacity float64) color.Color {
	converted := color.NRGBAModel.Convert(foreground).(color.NRGBA)
	converted.A = uint8(float64(converted.A) * opacity)
	return converted
}

func fillRectangle(canvas *image.RGBA, bounds image.Rectangle, foreground color.Color, opacity float64) {
	draw.Draw(canvas, bounds, image.NewUniform(applyOpacity(foreground, opacity)), image.Point{}, draw.Over)
}

// drawBlockElement draws glyph to the cell's edges, as terminals do, and reports whether it is a block element.
func drawBlockElement(canvas *image.RGBA, bounds image.Rectangle, glyph rune, foreground color.Color) bool {
	opacity := 1.0
	switch {
	case glyph >= '▁' && glyph <= '█':
		bounds.Min.Y = bounds.Max.Y - cellHeight*int(glyph-'▁'+1)/8
	case glyph >= '▉' && glyph <= '▏':
		bounds.Max.X = bounds.Min.X + cellWidth*int('▏'-glyph+1)/8
	case glyph >= '░' && glyph <= '▓':
		opacity = 0.3 + 0.25*float64(glyph-'░')
	default:
		return false
	}
	fillRectangle(canvas, bounds, foreground, opacity)
	return true
}
