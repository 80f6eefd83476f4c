package credential

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"awf/internal/domain"
)

// EmbeddedSuffix follows a variable's or input's name in the marker of a password that is a part of its value.
const EmbeddedSuffix = ".password"

// Embedded returns the credentials inside a value.
func Embedded(name, value string) []string {
	// Stored markers number the credentials of a value, so a new kind must come after the others.
	return slices.Concat(addressSecrets(name, value), bearerTokens(value), memberSecrets(value))
}

// bearerTokens returns the tokens of headers such as "Authorization: Bearer …".
func bearerTokens(value string) (found []string) {
	for _, scheme := range []string{"Bearer ", "Bearer%20", "Basic ", "Basic%20"} {
		_, rest, _ := strings.Cut(value, scheme)
		if end := strings.IndexAny(rest, " ,;\"'\n"); end >= 0 {
			rest = rest[:end]
		}
		if len(rest) >= minRandomLength && !IsWord(rest) {
			found = append(found, rest)
		}
	}
	return found
}

// memberSecrets returns the secrets among the members of a JSON object, at any depth.
func memberSecrets(value string) []string {
	if !strings.HasPrefix(value, "{") {
		return nil
	}
	document, err := domain.ParseJSON(value)
	if err != nil {
		return nil
	}
	return secretsUnder("", document)
}

func secretsUnder(key string, value domain.Value) (found []string) {
	switch value := value.(type) {
	case map[string]domain.Value:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, secretsUnder(name, value[name])...)
		}
	case []domain.Value:
		for _, item := range value {
			found = append(found, secretsUnder(key, item)...)
		}
	case string:
		if LooksSecret(key, value) {
			return []string{value}
		}
	}
	return found
}

// addressSecrets returns the credentials of URLs, and of settings such as "Password=…;" or "?token=…".
func addressSecrets(name, value string) (found []string) {
	if !strings.ContainsAny(value, "@=") || strings.Contains(strings.TrimSpace(value), "\n") {
		return nil
	}
	for word := range strings.FieldsSeq(value) {
		addresses := strings.Split(word, "://")
		// Proxies and Go's database drivers also take an address without a scheme.
		isAddress := hasAnySuffix(strings.ToUpper(name), "PROXY", "DSN", "URL", "URI") || strings.Contains(word, "@tcp(")
		if len(addresses) > 1 || !isAddress {
			addresses = addresses[1:]
		}
		for _, address := range addresses {
			found = append(found, loginSecrets(address)...)
		}
	}
	for setting := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(";&?, ", r) }) {
		key, text, _ := strings.Cut(setting, "=")
		text = strings.Trim(text, `"'`)
		if len(text) < MinLength {
			continue
		}
		if strings.EqualFold(key, "pwd") && !isPath(text) || key == "sig" || LooksSecret(key, text) {
			found = append(found, text)
		}
	}
	return found
}

// loginSecrets returns the secret of an address such as user:password@host/path, as it is written and as it is meant.
func loginSecrets(address string) []string {
	// A password may hold an "@" or a "/" that should have been escaped, so the host starts after the last "@" before the path.
	end := strings.IndexByte(address, '@')
	if end < 0 {
		return nil
	}
	rest, _, _ := strings.Cut(address[end:], "/")
	rest, _, _ = strings.Cut(rest, "?")
	login := address[:end+strings.LastIndexByte(rest, '@')]
	user, password, _ := strings.Cut(login, ":")
	port, _, hasPath := strings.Cut(password, "/")
	switch {
	case strings.ContainsAny(user, "/?") || hasPath && port != "" && isNumber(port):
		return nil // The "@" is in the path.
	case looksRandom(user) && (password == "" || password == "x-oauth-basic"):
		return []string{user}
	case password == "" || len(login) < MinLength:
		return nil
	case len(password) < MinLength || password == user:
		return []string{login} // By itself, such a password would match innocent text.
	}
	if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
		return []string{password, decoded}
	}
	return []string{password}
}

// HoldsSecret reports whether a variable is a secret, or has one inside.
func HoldsSecret(name, value string) bool {
	return LooksSecret(name, value) || len(Embedded(name, value)) > 0
}
