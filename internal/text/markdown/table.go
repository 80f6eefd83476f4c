package markdown

import "strings"

// Table returns rows of plain text as a table whose header is the first. It keeps the indentation of a cell.
func Table(rows [][]string) string {
	var lines []string
	for i, row := range rows {
		cells := make([]string, len(row))
		for column, cell := range row {
			text := strings.TrimLeft(cell, " ")
			cells[column] = strings.Repeat("\u00a0", len(cell)-len(text)) + Text(text)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, strings.Repeat("|---", len(row))+"|")
		}
	}
	return strings.Join(lines, "\n")
}

// List returns lines of plain text as a list.
func List(items []string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + Text(item)
	}
	return strings.Join(lines, "\n")
}
