// Package toolchain builds the programs that the harness runs, from Go modules alone.
//
// It imports only the standard library, so that it starts at once and can show
// progress while everything else compiles for the first time.
package toolchain

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// PluginEnv names a variable that holds the path of a plugin binary to run in place of a fresh build.
const PluginEnv = "E2E_PLUGIN_BINARY"

// ControllerEnv names a variable that holds the path of a controller to run in place of the one in go.mod.
const ControllerEnv = "E2E_CONTROLLER_BINARY"

// ControllerSourceEnv names a variable that holds the folder of that controller's source. The CRDs, roles and other
// manifests then come from there, and not from the version in go.mod.
const ControllerSourceEnv = "E2E_CONTROLLER_SOURCE"

// ArgoModule is the Go module of Argo Rollouts.
const ArgoModule = "github.com/argoproj/argo-rollouts"

// ConformanceTools is the folder, below the repository's root, that `make conformance-tools` fills.
const ConformanceTools = ".tools/judges"

const progressInterval = 15 * time.Second

// Toolchain runs the go command for one checkout.
type Toolchain struct {
	// Root is the repository's top folder.
	Root     string
	progress io.Writer
}

// Programs holds the absolute path of each program.
type Programs struct {
	Etcd, APIServer, Controller, Plugin string
	// ControllerVersion is the version of Argo Rollouts that Controller was built from.
	ControllerVersion string
}

// Find returns the Toolchain of the checkout whose e2e module holds the working directory.
func Find(ctx context.Context, progress io.Writer) (*Toolchain, error) {
	gomod, err := runGo(ctx, "", "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	module := filepath.Dir(gomod)
	if filepath.Base(module) != "e2e" {
		return nil, fmt.Errorf("the working directory is in the module %s; run this from the e2e folder", gomod)
	}
	return &Toolchain{Root: filepath.Dir(module), progress: progress}, nil
}

// Build builds every program that Go's build cache lacks.
func (t *Toolchain) Build(ctx context.Context) (Programs, error) {
	p := Programs{Controller: os.Getenv(ControllerEnv)}
	for _, tool := range []struct {
		path      *string
		what, pkg string
	}{
		{&p.Controller, "the Argo Rollouts controller (4 to 9 minutes on two cores, once)", "rollouts-controller"},
		{&p.APIServer, "kube-apiserver (2 to 3 minutes, once)", "kube-apiserver"},
		{&p.Etcd, "etcd", "go.etcd.io/etcd/server/v3"},
	} {
		if *tool.path != "" {
			continue
		}
		var err error
		*tool.path, err = t.build(ctx, tool.what, t.module(), "tool", "-n", tool.pkg)
		if err != nil {
			return p, err
		}
	}
	built, err := buildinfo.ReadFile(p.Controller)
	if err != nil {
		return p, err
	}
	p.ControllerVersion = built.Main.Version
	p.Plugin, err = t.plugin(ctx)
	return p, err
}

// Compile compiles the e2e module's own packages.
func (t *Toolchain) Compile(ctx context.Context) error {
	_, err := t.build(ctx, "the harness", t.module(), "list", "-export", "./...")
	return err
}

// ModuleDir downloads a module and returns its folder. A module that go.mod does not list needs an @version.
func (t *Toolchain) ModuleDir(ctx context.Context, module string) (string, error) {
	if dir := os.Getenv(ControllerSourceEnv); dir != "" && module == ArgoModule {
		return dir, nil
	}
	out, err := runGo(ctx, t.module(), "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	var info struct{ Dir string }
	err = json.Unmarshal([]byte(out), &info)
	if err != nil {
		return "", fmt.Errorf("locating %s: %w", module, err)
	}
	return info.Dir, nil
}

func (t *Toolchain) module() string { return filepath.Join(t.Root, "e2e") }

func (t *Toolchain) plugin(ctx context.Context) (string, error) {
	if path := os.Getenv(PluginEnv); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(t.Root, ".tools", "lanekeeper")
	_, err := t.build(ctx, "the plugin", t.Root, "build", "-o", path, ".")
	return path, err
}

// build is silent unless the command takes long.
func (t *Toolchain) build(ctx context.Context, what, dir string, args ...string) (string, error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		start := time.Now()
		for tick := time.Tick(progressInterval); ; {
			select {
			case <-done:
				return
			case <-tick:
				fmt.Fprintf(t.progress, "building %s: %s\n", what, time.Since(start).Round(time.Second))
			}
		}
	}()
	return runGo(ctx, dir, args...)
}

func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	// As in the Makefile: another CGO_ENABLED would compile Kubernetes a second time.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOGC=400")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
