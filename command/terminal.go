package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/schemactl/schemactl/render/review"
	"github.com/schemactl/schemactl/request"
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

// console prints results to a stream. With advise, it rewords the advice in them.
func (a *App) console(out io.Writer, advise func(string) string) request.Console {
	return request.Console{Out: out, Err: a.Stderr, Style: styleFor(out), Advise: advise}
}

func (a *App) confirm(ctx context.Context, preview request.TargetResult, advise func(string) string) error {
	report := request.Report{Loads: []request.TargetResult{preview}}
	if err := report.Print(a.console(a.Stderr, advise)); err != nil {
		return err
	}
	yes, err := a.askYes(ctx, "Go ahead?")
	if err == nil && !yes {
		err = errors.New("not confirmed")
	}
	return err
}

func (a *App) askYes(ctx context.Context, question string) (bool, error) {
	answer, err := a.ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

func (a *App) writeJSON(value any) error { return request.WriteJSON(a.Stdout, value) }
