package main

import (
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"awf/spike/sessions"
)

const (
	sdkModule  = "github.com/coder/acp-go-sdk"
	sdkVersion = "v0.13.5"
)

func goList(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", append([]string{"list"}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// stopReasons reads the SDK's source, as reflection cannot list constants.
func stopReasons(ctx context.Context) (string, error) {
	dir, err := goList(ctx, "-m", "-f", "{{.Dir}}", sdkModule)
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(filepath.Join(dir, "types_gen.go"))
	text := "| Constant | On the wire |\n|---|---|\n"
	var values []string
	for _, match := range regexp.MustCompile(`(\w+) +StopReason = "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		text += fmt.Sprintf("| `%s` | `%s` |\n", match[1], match[2])
		values = append(values, match[2])
	}
	for _, needed := range []sessions.Stop{sessions.EndTurn, sessions.Cancelled} {
		err = errors.Join(err, expect("has "+string(needed), slices.Contains(values, string(needed)), true))
	}
	return text, err
}

func minimumGo(ctx context.Context) (string, error) {
	module, err := goList(ctx, "-m", "-f", "{{.Version}} {{.GoVersion}}", sdkModule)
	pinned, minimum, _ := strings.Cut(module, " ")
	met := version.IsValid("go"+minimum) && version.Compare(runtime.Version(), "go"+minimum) >= 0
	return fmt.Sprintf("The `go.mod` of %s asks for Go %s.", pinned, minimum),
		errors.Join(err, expect("SDK version", pinned, sdkVersion), expect("the toolchain meets it", met, true))
}

func sdkFreeSignatures(ctx context.Context) (string, error) {
	service := reflect.ValueOf(sessions.New(nil))
	var signatures string
	for _, name := range []string{"HandleSessionNew", "HandleSessionPrompt", "HandleSessionCancel"} {
		method := service.MethodByName(name)
		if !method.IsValid() {
			return "", fmt.Errorf("the service has no method %s", name)
		}
		signatures += name + strings.TrimPrefix(method.Type().String(), "func") + "\n"
	}
	deps, listErr := goList(ctx, "-deps", "./sessions")
	_, runErr := withClient(ctx, func(c *client) error { return converse(ctx, c) })
	return fenced("go", signatures) + "\nThe check: the scenario passes through these methods, the service has no others, and " +
			"`go list -deps ./sessions` does not name the SDK. Updates and permission requests go back through the `sessions.Editor` interface.",
		errors.Join(listErr, runErr, expect("exported methods", service.NumMethod(), 3),
			expect("depends on the SDK", strings.Contains(deps, sdkModule), false))
}

// declaration shows struct types as the compiler sees them.
func declaration(types ...reflect.Type) string {
	var text string
	for _, t := range types {
		text += "type " + t.Name() + " struct {\n"
		for field := range t.Fields() {
			text += fmt.Sprintf("\t%s %s `%s`\n", field.Name, field.Type, field.Tag)
		}
		text += "}\n"
	}
	return fenced("go", text)
}

func fenced(language, lines string) string {
	return "```" + language + "\n" + lines + "```\n"
}
