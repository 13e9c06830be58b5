package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
)

const (
	toolTimeout = time.Minute
	maxStderr   = 1 << 20
	// maxMessageLength is how many characters of a tool's error message go into a finding.
	maxMessageLength = 1000
)

var (
	errNoTool  = errors.New("is not on PATH")
	errorStart = regexp.MustCompile(`(?im)^error: `)
)

// toolRun is one run of helm or kustomize.
type toolRun struct {
	args []string
	// files are all that the tool's working directory has, by their relative paths.
	files map[string][]byte
	// names are pairs of a path in the tool's messages, and the one to show in its place.
	names []string
}

// output runs a program in a temporary directory with the files, within limits on its time and output, and returns what
// it printed. The program's own memory is not limited.
func (run toolRun) output(ctx context.Context, program string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "lanekeeper-")
	defer os.RemoveAll(dir)
	for name, data := range run.files {
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("its files cannot be copied into TMPDIR: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("it took over %v", toolTimeout))
	defer cancel()
	stdout, stderr := &limitedBuffer{limit: manifest.MaxInput, stop: stop}, &limitedBuffer{limit: maxStderr, stop: stop}
	cmd := exec.CommandContext(ctx, program, run.args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, toolEnvironment(dir), stdout, stderr, time.Second
	err = cmd.Run()
	if err == nil && ctx.Err() == nil {
		return stdout.buffer.Bytes(), nil
	}
	text := stderr.buffer.String()
	if start := errorStart.FindStringIndex(text); start != nil {
		text = text[start[1]:] // Warnings come before it.
	}
	text, _, _ = strings.Cut(text, "Use --debug flag")
	text = strings.NewReplacer(run.names...).Replace(strings.ReplaceAll(text, dir, ""))
	text = strings.Join(strings.Fields(text), " ")
	if ctx.Err() != nil {
		text = context.Cause(ctx).Error()
	} else if text == "" {
		text = err.Error()
	}
	return nil, fmt.Errorf("%s %s failed: %.*s", filepath.Base(program), run.args[0], maxMessageLength, text)
}

// toolEnvironment returns the variables of a tool. It passes on no credential and no setting, only what a version
// manager's wrapper needs to find the real program.
func toolEnvironment(dir string) []string {
	none := filepath.Join(dir, "none")
	env := []string{
		"KUBECONFIG=" + os.DevNull, "KUBERC=off", "GIT_ALLOW_PROTOCOL=none", "KUSTOMIZE_PLUGIN_HOME=" + none,
		"HELM_PLUGINS=" + none, "HELM_CONFIG_HOME=" + none, "HELM_CACHE_HOME=" + none, "HELM_DATA_HOME=" + none,
	}
	for _, name := range []string{"PATH", "HOME", "USERPROFILE", "SYSTEMROOT"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// limitedBuffer stops a tool that prints too much.
type limitedBuffer struct {
	buffer bytes.Buffer
	limit  int
	stop   context.CancelCauseFunc
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.buffer.Len()+len(p) > b.limit {
		err := fmt.Errorf("it printed over %d MiB", b.limit>>20)
		b.stop(err)
		return 0, err
	}
	return b.buffer.Write(p)
}

// parseOutput returns the objects that a tool has printed, with their lines in that text.
func (l *loader) parseOutput(j *job, output []byte) ([]manifest.Object, error) {
	objects, err := (&file{data: output}).objects(l.filterFor(j))
	if cause, ok := errors.AsType[*manifest.FileError](err); ok {
		return nil, hint(cause.Remedy, "line %d of what it renders cannot be read: %v", cause.Line, cause.Cause.Error())
	}
	return objects, err
}
