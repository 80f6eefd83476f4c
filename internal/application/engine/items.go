package engine

import (
	"errors"
	"strings"

	"awf/internal/domain"
)

// parseItems reads the items of a for_each from text: a JSON array, lines of JSON or of text, or a comma list.
// Text that starts like JSON and is not is an error, since its pieces would be wrong items.
func parseItems(text string) ([]domain.Value, error) {
	text, err := unwrapItems(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return nil, err
	}
	parsed, notJSON := domain.ParseJSON(text)
	if list, ok := parsed.([]domain.Value); ok || text == "" || text == "null" {
		return list, nil
	}
	if !startsLikeJSON(text) {
		var items []domain.Value
		for _, item := range domain.SplitList(text) {
			items = append(items, item)
		}
		return items, nil
	}
	if notJSON == nil {
		return nil, errors.New("it is an object")
	}
	return parseJSONLines(text, notJSON)
}

// unwrapItems returns the inside of the Markdown code block in which an agent has put its list, or else all of the text.
func unwrapItems(text string) (string, error) {
	if _, err := domain.ParseJSON(text); err == nil {
		return text, nil
	}
	if strings.HasPrefix(text, "```") {
		if inside, after := fenced(text); after == "" {
			return strings.TrimSpace(inside), nil
		}
	}
	if !strings.Contains("\n"+text, "\n```") {
		return text, nil
	}
	inside, _, err := embeddedJSON(text, errors.New("it mixes prose with a code block that is not JSON"))
	return strings.TrimSpace(inside), err
}

// parseJSONLines reads one JSON value a line, as `jq -c` prints them. If a line holds none, it returns notJSON.
func parseJSONLines(text string, notJSON error) ([]domain.Value, error) {
	var items []domain.Value
	for _, line := range domain.Lines(text) {
		item, err := domain.ParseJSON(line)
		if err != nil {
			return nil, notJSON
		}
		items = append(items, item)
	}
	return items, nil
}

// startsLikeJSON is false for a list of names whose first only begins with a bracket, such as the file [id].tsx.
func startsLikeJSON(text string) bool {
	if text[0] != '[' && text[0] != '{' {
		return false
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	firstLine = strings.TrimSpace(firstLine)
	end := strings.IndexAny(firstLine, "]}")
	isName := end > 1 && end < len(firstLine)-1 && !strings.ContainsAny(firstLine[1:], `"{,`)
	return !isName
}
