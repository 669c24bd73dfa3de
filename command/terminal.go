package command

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func styleFor(stream any) review.Style {
	return review.Style{Color: isTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// interactive reports whether there is a person to ask.
func (a *App) interactive() bool { return isTerminal(a.Stdin) && isTerminal(a.Stderr) }

// ask prompts on the terminal, and gives up when the run is interrupted.
func (a *App) ask(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(a.Stderr, prompt)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n') // the end of input is an empty answer
		answers <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		fmt.Fprintln(a.Stderr)
		return "", ctx.Err()
	}
}

func (a *App) confirm(ctx context.Context, preview *schemasync.Result) error {
	if err := review.Result(a.Stderr, preview, a.target, styleFor(a.Stderr)); err != nil {
		return err
	}
	answer, err := a.ask(ctx, "Go ahead? [y/N] ")
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		err = errors.New("not confirmed")
	}
	return err
}

func (a *App) writeJSON(value any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
