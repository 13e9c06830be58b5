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
	// maxComplaint is how much of a tool's message a finding has.
	maxComplaint = 1000
)

var (
	errNoTool  = errors.New("is not on PATH")
	errorStart = regexp.MustCompile(`(?im)^error: `)
)

// toolError is the message of a tool that failed.
type toolError struct{ text string }

func (e *toolError) Error() string { return e.text }

// runTool runs a program in a directory that only lint has written, and returns its output.
// names turns the paths in its messages back into those of the repository.
func runTool(ctx context.Context, dir string, names *strings.Replacer, program string, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("it took over %v", toolTimeout))
	defer cancel()
	stdout, stderr := &limitedBuffer{limit: manifest.MaxInput, stop: stop}, &limitedBuffer{limit: maxStderr, stop: stop}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, toolEnvironment(dir), stdout, stderr, time.Second
	err := cmd.Run()
	if err == nil && ctx.Err() == nil {
		return stdout.buffer.Bytes(), nil
	}
	text := stderr.buffer.String()
	if start := errorStart.FindStringIndex(text); start != nil {
		text = text[start[1]:] // Warnings come before it.
	}
	text, _, _ = strings.Cut(text, "Use --debug flag")
	text = strings.Join(strings.Fields(names.Replace(text)), " ")
	if ctx.Err() != nil {
		text = context.Cause(ctx).Error()
	} else if text == "" {
		text = err.Error()
	}
	return nil, &toolError{fmt.Sprintf("%s %s failed: %.*s", filepath.Base(program), args[0], maxComplaint, text)}
}

// toolEnvironment passes on no credential and no setting, only what a version manager's wrapper needs.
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

// writeFiles writes files, by their relative paths, into a new directory. The caller may remove it early.
func (l *loader) writeFiles(files map[string][]byte) (dir string, err error) {
	temp, err := l.temp()
	if err == nil {
		dir, err = os.MkdirTemp(temp, "")
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(l.repo.abs(dir)) // The tools' messages have the real path.
	}
	for name, data := range files {
		if err == nil && !filepath.IsLocal(name) {
			err = fmt.Errorf("%q is not a relative path", name)
		}
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
	}
	if err != nil {
		return "", hint("set TMPDIR to a directory with room", "its files cannot be copied for rendering: %w", err)
	}
	return dir, nil
}

// parseOutput returns the objects that a tool has printed, with their lines in that text.
func (l *loader) parseOutput(j *job, output []byte) ([]manifest.Object, error) {
	objects, err := (&file{data: output}).objects(l.keeping(j))
	if cause, ok := errors.AsType[*manifest.FileError](err); ok {
		return nil, hint(cause.Remedy, "line %d of what it renders cannot be read: %v", cause.Line, cause.Cause.Error())
	}
	return objects, err
}
