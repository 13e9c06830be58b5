package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// palette colours text, or when false leaves it alone.
type palette bool

// paletteFor gives colour only to a terminal, and honours NO_COLOR.
func paletteFor(w io.Writer) palette {
	file, ok := w.(*os.File)
	return palette(ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(code, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (p palette) bold(text string) string   { return p.paint("1", text) }
func (p palette) red(text string) string    { return p.paint("31", text) }
func (p palette) green(text string) string  { return p.paint("32", text) }
func (p palette) yellow(text string) string { return p.paint("33", text) }
