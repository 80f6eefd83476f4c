package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/text/display"
)

const (
	webhookTimeout = 10 * time.Second
	maxDesktopText = 4096
)

type notice struct{ title, message, priority string }

func (c call) notify(ctx context.Context) (domain.Values, error) {
	n := notice{
		title:    cmp.Or(input[string](c, "title"), "AWF Workflow"),
		message:  input[string](c, "message"),
		priority: cmp.Or(input[string](c, "priority"), "default"),
	}
	switch backend := cmp.Or(input[string](c, "backend"), c.NotifyBackend); backend {
	case "webhook":
		return n.post(ctx, input[string](c, "webhook_url"))
	case "desktop":
		name, args := n.desktopCommand(runtime.GOOS)
		stdout, _, err := c.runProgram(ctx, name, "", args...)
		if err != nil {
			return nil, err
		}
		return domain.Values{"backend": backend, "status": 0, "response": stdout}, nil
	case "":
		return nil, errors.New(`input "backend" is required, unless the config file sets notify.default_backend`)
	default:
		return nil, fmt.Errorf("notify.default_backend %w", mismatch(backend, "desktop or webhook"))
	}
}

func (n notice) post(ctx context.Context, address string) (domain.Values, error) {
	if address == "" {
		return nil, errors.New(`input "webhook_url" is required for the webhook backend`)
	}
	body := domain.Format(map[string]domain.Value{"title": n.title, "message": n.message, "priority": n.priority})
	reply, err := fetch(ctx, webhookTimeout, http.MethodPost, address, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return nil, err
	}
	if reply.status/100 != 2 {
		err = fmt.Errorf("the webhook answered %d: %s", reply.status, display.OneLine(reply.body, 200))
	}
	return domain.Values{"backend": "webhook", "status": reply.status, "response": reply.body}, err
}

func (n notice) desktopCommand(system string) (name string, args []string) {
	title, message := display.OneLine(n.title, maxDesktopText), display.Head(display.Plain(n.message), maxDesktopText)
	if system == "darwin" {
		return "osascript", []string{"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)",
			"-e", "end run", "--", title, message}
	}
	urgency := map[string]string{"low": "low", "default": "normal", "high": "critical"}[n.priority]
	// notify-send expands backslashes in the body, and the desktop reads it as markup.
	message = strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;").Replace(message)
	return "notify-send", []string{"--app-name=awf", "--urgency=" + urgency, "--", title, message}
}
