package application

import (
	"errors"
	"strings"

	"awf/internal/domain"
)

// parseItems reads the items of a for_each from text: a JSON array, lines, or a comma list.
// Text that starts like JSON and is not is an error, since its pieces would be wrong items.
func parseItems(text string) ([]domain.Value, error) {
	text = strings.TrimSpace(text)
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
	return nil, notJSON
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
