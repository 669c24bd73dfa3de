package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

const (
	exitFailed  = 2
	exitWaiting = 4
)

// release is set by the linker in a release.
var release string

func currentRelease() string {
	built, ok := debug.ReadBuildInfo()
	if release != "" || !ok {
		return release
	}
	return built.Main.Version
}

type app struct {
	registry       *job.Registry
	stdout, stderr io.Writer
	queue          string
}

// Main is the program schemactl-temporal, with the stages and steps of a registry. It returns the exit code.
func Main(registry *job.Registry) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{registry: registry, stdout: os.Stdout, stderr: os.Stderr}
	root := &cobra.Command{
		Use:   "schemactl-temporal",
		Short: "Run schemactl's pipelines on Temporal",
		Long: `schemactl-temporal runs a pipeline file on many machines. It finds Temporal as the temporal command does:
by TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY, the TEMPORAL_TLS variables, or a profile.`,
		Version: currentRelease(), SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVar(&a.queue, "task-queue", DefaultQueue, "The task queue that workers and runs share.")
	root.AddCommand(a.workerCommand(), a.runCommand(), a.answerCommand(), a.statusCommand(), a.cancelCommand())
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, request.ErrWaiting):
		return exitWaiting
	default:
		for line := range strings.Lines(location.Redact(err.Error())) {
			fmt.Fprintln(a.stderr, names.Printable(strings.TrimSuffix(line, "\n")))
		}
		return exitFailed
	}
}

// connected calls do with a connection to Temporal.
func (a *app) connected(ctx context.Context, id string, do func(Execution) error) error {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return err
	}
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return fmt.Errorf("cannot connect to Temporal at %s; check TEMPORAL_ADDRESS, TEMPORAL_API_KEY and the TEMPORAL_TLS variables: %w",
			cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	defer c.Close()
	return do(Execution{Client: c, ID: id})
}

func (a *app) workerCommand() *cobra.Command {
	var slots int
	cmd := &cobra.Command{Use: "worker", Short: "Do the work of runs, until interrupted", Args: cobra.NoArgs}
	cmd.Flags().IntVar(&slots, "slots", 4, "How many targets to work on at once.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if slots < 1 {
			return errors.New("--slots must be at least 1")
		}
		return a.connected(cmd.Context(), "", func(e Execution) error {
			w := NewWorker(e.Client, WorkerOptions{Queue: a.queue, Slots: slots, Registry: a.registry, Log: a.stdout})
			stop := make(chan any)
			context.AfterFunc(cmd.Context(), func() { close(stop) })
			fmt.Fprintf(a.stdout, "Working on the task queue %s.\n", a.queue)
			return w.Run(stop)
		})
	}
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var id, shared string
	var pairs []string
	var resume, detach bool
	cmd := &cobra.Command{Use: "run FILE [NAME]", Short: "Start a pipeline, and follow it", Args: cobra.RangeArgs(1, 2)}
	cmd.Flags().StringArrayVar(&pairs, "set", nil, "Set a variable or answer a question ahead: NAME=VALUE. Repeatable.")
	cmd.Flags().StringVar(&shared, "shared", "", "A folder that holds FILE, and that every worker has at the same path.")
	cmd.Flags().StringVar(&id, "id", "", "The run's workflow id; FILE/NAME if omitted.")
	cmd.Flags().BoolVar(&resume, "resume", false, "Go on from the stage at which the last run failed or was cancelled.")
	cmd.Flags().BoolVar(&detach, "detach", false, "Start the run, and do not follow it.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		set := map[string]string{}
		for _, pair := range pairs {
			answer, err := parseAnswer(pair)
			if err != nil {
				return fmt.Errorf("--set: %w", err)
			}
			set[answer.Name] = answer.Value
		}
		run, err := NewRun(args[0], append(args, "")[1], shared, set, a.registry)
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		return a.connected(ctx, cmp.Or(id, run.WorkflowID()), func(e Execution) error {
			if resume {
				if run, err = e.Resumed(ctx, run); err != nil {
					return err
				}
			}
			if err := e.Start(ctx, a.queue, run); err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "Started %s.\n", e.ID)
			if detach {
				return nil
			}
			return a.follow(ctx, e, -1)
		})
	}
	return cmd
}

func parseAnswer(pair string) (Answer, error) {
	name, value, paired := strings.Cut(pair, "=")
	if !paired || name == "" {
		return Answer{}, errors.New("give NAME=VALUE")
	}
	return Answer{name, value}, nil
}

func (a *app) answerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "answer ID NAME=VALUE", Short: "Answer a run's question, and follow it on", Args: cobra.ExactArgs(2)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		answer, err := parseAnswer(args[1])
		if err != nil {
			return err
		}
		return a.connected(cmd.Context(), args[0], func(e Execution) error {
			before, err := e.Answer(cmd.Context(), answer)
			if err != nil {
				return err
			}
			return a.follow(cmd.Context(), e, before)
		})
	}
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	var follow, asJSON bool
	cmd := &cobra.Command{Use: "status ID", Short: "Show how far a run has come", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&follow, "follow", false, "Go on until the run ends or asks.")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print the status as JSON.")
	cmd.MarkFlagsMutuallyExclusive("follow", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.connected(cmd.Context(), args[0], func(e Execution) error {
			if follow {
				return a.follow(cmd.Context(), e, -1)
			}
			status, ended, err := e.Status(cmd.Context())
			if asJSON && status != nil {
				return errors.Join(request.WriteJSON(a.stdout, status), err)
			}
			return a.conclude(e, status, 0, ended, err)
		})
	}
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel ID", Short: "Stop a run; each target at work is rolled back", Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.connected(cmd.Context(), args[0], func(e Execution) error { return e.Client.CancelWorkflow(cmd.Context(), e.ID, "") })
	}
	return cmd
}

// follow prints each stage as it ends, until the run does or asks. A question counts once more than so many answers have been taken.
func (a *app) follow(ctx context.Context, e Execution, answers int) error {
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	printed := 0
	last := ""
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("the run goes on; to stop it: schemactl-temporal cancel %s", e.ID)
		}
		status, ended, err := e.Status(ctx)
		if ended || status != nil && status.Question != nil && status.Answers > answers {
			return a.conclude(e, status, printed, ended, err)
		}
		progress := ""
		if err != nil { // the server or the workers may be restarting
			progress = "Still waiting: " + err.Error()
		}
		for ; status != nil && printed < len(status.Stages); printed++ {
			stage := &status.Stages[printed]
			if !stage.Ended {
				progress = stage.headline()
				break
			}
			stage.print(a.stdout)
		}
		if progress != last && progress != "" && pause == longestPause && ctx.Err() == nil {
			fmt.Fprintln(a.stderr, progress)
			last = progress
		}
	}
}

// conclude prints the stages from a position on, and what the run is doing now.
func (a *app) conclude(e Execution, status *Status, from int, ended bool, err error) error {
	if status == nil {
		return err
	}
	for i := range status.Stages[from:] {
		status.Stages[from+i].print(a.stdout)
	}
	switch q := status.Question; {
	case err != nil:
		return err
	case q != nil:
		if q.Problem != "" {
			fmt.Fprintln(a.stdout, names.Printable(q.Problem))
		}
		fmt.Fprintln(a.stdout, names.Printable(q.Prompt))
		choices := cmp.Or(strings.Join(q.Options, "|"), "VALUE")
		fmt.Fprintf(a.stdout, "To answer: schemactl-temporal answer %s %s=%s\n", e.ID, q.Name, choices)
		return request.ErrWaiting
	case ended:
		fmt.Fprintf(a.stdout, "%s is done.\n", e.ID)
	default:
		fmt.Fprintf(a.stdout, "%s is running.\n", e.ID)
	}
	return nil
}
