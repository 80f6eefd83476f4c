package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/text/display"
)

// ghNeedsLogin is the exit code that gh documents for missing authentication.
const ghNeedsLogin = 4

// gh runs the GitHub CLI with the body on its standard input. Callers write --flag=value, so that no value is taken for a flag.
func (c call) gh(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	if repo := input[string](c, "repo"); repo != "" {
		args = append(args, "--repo="+repo)
	}
	return c.runProgram(ctx, "gh", input[string](c, "body"), args...)
}

func (c call) number() string { return strconv.Itoa(input[int](c, "number")) }

// listFlags repeats a flag for each item of an input. gh reads these flags as CSV.
func (c call) listFlags(flag, name string) (args []string) {
	for _, item := range input[[]string](c, name) {
		if strings.ContainsAny(item, "\",\n") {
			item = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
		args = append(args, flag+"="+item)
	}
	return args
}

func (c call) view(ctx context.Context, noun, fields string) (domain.Values, error) {
	if chosen := input[[]string](c, "fields"); len(chosen) > 0 {
		fields = strings.Join(chosen, ",")
	}
	stdout, _, err := c.gh(ctx, noun, "view", c.number(), "--json="+fields)
	if err != nil {
		return nil, err
	}
	var outputs domain.Values
	if json.Unmarshal([]byte(stdout), &outputs) != nil || outputs == nil {
		return nil, fmt.Errorf("gh printed no JSON object: %s", display.OneLine(stdout, 200))
	}
	return outputs, nil
}

func (c call) getIssue(ctx context.Context) (domain.Values, error) {
	return c.view(ctx, "issue", "number,title,body,state,labels")
}

func (c call) getPullRequest(ctx context.Context) (domain.Values, error) {
	return c.view(ctx, "pr", "number,title,body,state,labels,headRefName,baseRefName,mergeable,mergedAt")
}

// listComments leaves paging to gh, which fetches every page of this field.
func (c call) listComments(ctx context.Context) (domain.Values, error) {
	outputs, err := c.view(ctx, "issue", "comments")
	if err != nil {
		return nil, err
	}
	comments, _ := outputs["comments"].([]domain.Value)
	total := len(comments)
	if limit := input[int](c, "limit"); limit > 0 {
		comments = comments[:min(limit, total)]
	}
	return domain.Values{"comments": append([]domain.Value{}, comments...), "total": total}, nil
}

func (c call) createIssue(ctx context.Context) (domain.Values, error) {
	args := append([]string{"issue", "create", "--title=" + input[string](c, "title"), "--body-file=-"}, c.listFlags("--label", "labels")...)
	stdout, _, err := c.gh(ctx, append(args, c.listFlags("--assignee", "assignees")...)...)
	if err != nil {
		return nil, err
	}
	return parseCreatedURL(stdout)
}

func (c call) createPullRequest(ctx context.Context) (domain.Values, error) {
	args := []string{"pr", "create", "--title=" + input[string](c, "title"), "--body-file=-",
		"--head=" + input[string](c, "head"), "--base=" + input[string](c, "base")}
	if input[bool](c, "draft") {
		args = append(args, "--draft")
	}
	stdout, stderr, err := c.gh(ctx, args...)
	_, existing, exists := strings.Cut(stderr, "already exists:")
	if exists {
		stdout = existing
	} else if err != nil {
		return nil, err
	}
	outputs, err := parseCreatedURL(stdout)
	if err == nil {
		outputs["already_exists"] = strconv.FormatBool(exists)
	}
	return outputs, err
}

// parseCreatedURL reads the address on the last line that gh printed.
func parseCreatedURL(printed string) (domain.Values, error) {
	address := display.Tail(strings.TrimSpace(printed), 1, len(printed))
	if _, err := strconv.Atoi(path.Base(address)); err != nil {
		return nil, fmt.Errorf("gh printed no address: %s", display.OneLine(printed, 200))
	}
	return domain.Values{"number": path.Base(address), "url": address}, nil
}

func (c call) addLabels(ctx context.Context) (domain.Values, error) {
	if flags := c.listFlags("--add-label", "labels"); len(flags) > 0 {
		if _, _, err := c.gh(ctx, append([]string{"issue", "edit", c.number()}, flags...)...); err != nil {
			return nil, err
		}
	}
	return domain.Values{"labels": strings.Join(input[[]string](c, "labels"), ",")}, nil
}

func (c call) addComment(ctx context.Context) (domain.Values, error) {
	stdout, _, err := c.gh(ctx, "issue", "comment", c.number(), "--body-file=-")
	if err != nil {
		return nil, err
	}
	address := strings.TrimSpace(stdout)
	_, id, _ := strings.Cut(address, "#issuecomment-")
	return domain.Values{"url": address, "comment_id": id}, nil
}
