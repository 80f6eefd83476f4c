package credential

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

func isNumber(value string) bool {
	return strings.Trim(strings.Replace(strings.TrimPrefix(value, "-"), ".", "", 1), digits) == ""
}

// isPath reports whether a value names a file. A leading slash is not enough, since base64 may start with one.
func isPath(value string) bool {
	first, rest, _ := strings.Cut(value, "/")
	folder, _, _ := strings.Cut(rest, "/")
	switch {
	case strings.ContainsAny(value, "\n=+:"):
		return false
	case first == "~" || first == "." || first == "..":
		return true
	}
	return first == "" && listed(rootFolders, folder) || listed(fileExtensions, path.Ext(value))
}

// looksRandom reports whether a value holds a long run of letters and digits, as generated keys do.
func looksRandom(value string) bool {
	if strings.HasPrefix(value, "/") || strings.Contains(value, "://") {
		return false
	}
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(run) >= minRandomLength && strings.ContainsAny(run, digits) && !isNumber(run) {
			return true
		}
	}
	return false
}

func isIssuedCredential(value string) bool {
	if strings.HasPrefix(value, "-----BEGIN ") {
		return strings.Contains(value, "PRIVATE KEY")
	}
	return len(value) > minRandomLength && !strings.ContainsAny(value, " \n") &&
		slices.ContainsFunc(issuedPrefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// isWebhook reports whether a value is the URL of a webhook whose path is its key.
func isWebhook(name, value string) bool {
	address, isURL := strings.CutPrefix(value, "https://")
	return isURL && strings.Contains(strings.ToUpper(name), "WEBHOOK") && looksRandom(address)
}

// isBareKey reports whether a name that often holds an address or an identifier holds nothing but a key.
func isBareKey(name, value string) bool {
	suffixes := []string{"DSN", "CONNECTION_STRING", "CONNECTIONSTRING", "SECRET_ID", "SECRET-ID", "SECRETID"}
	if len(value) < minRandomLength || !hasAnySuffix(strings.ToUpper(name), suffixes...) {
		return false
	}
	return strings.ContainsAny(value, digits) && !strings.ContainsAny(strings.TrimRight(value, "="), ":;@=. ") && !isPath(value)
}
