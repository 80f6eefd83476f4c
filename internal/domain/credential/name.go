package credential

import (
	"slices"
	"strings"
	"unicode"
)

// The words by which a name is judged. Each list has a space before and after every word.
const (
	// secretWords mark a name as that of a secret.
	secretWords = " SECRET SECRETS TOKEN CREDENTIAL CREDENTIALS CREDS MNEMONIC APIKEY ACCESSKEY SECRETKEY PRIVATEKEY PRIVKEY " +
		"AUTHKEY MASTERKEY PASSWORDS PASSCODE PSK PW SSHPASS DBPASS PGPASS STOREPASS KEYPASS "
	// qualifiedWords mark a secret after another word, as in STRIPE_KEY. When they stand alone, the value decides.
	qualifiedWords = " KEY PASS PWD PAT "
	// doubtfulWords mark a secret only if the value looks like one too.
	doubtfulWords = " AUTH AUTHORIZATION BEARER JWT COOKIE SALT PEPPER PIN TOKENS KEYS "
	// harmlessQualifiers stand right before a qualified or doubtful word that means no credential, as in CACHE_KEY.
	harmlessQualifiers = " PUBLIC PUB PUBLISHABLE SITE CACHE SORT PRIMARY FOREIGN PARTITION ROUTING IDEMPOTENCY UNIQUE ISSUE TICKET JIRA EPIC " +
		"STORY TASK PROJECT SPACE OBJECT S3 STATE CONFIG LOOKUP GROUP ROW MAP JSON YAML LABEL TAG TRANSLATION FEATURE FLAG LOCK HOT " +
		"PREFIX LEADER BIND RESTORE FIRST SECOND LAST RENDER COMPILER VERSION "
	// switchWords start the name of a setting, as in USE_TOKEN.
	switchWords = " USE ENABLE DISABLE REQUIRE SKIP ALLOW HAS IS MAX MIN NUM SHOW HIDE "
	// identifierWords follow a secret word to name what identifies the secret, as in KEY_ID.
	identifierWords = " ID IDS NAME NAMES ARN FINGERPRINT "
	// settingWords follow a secret word to name a setting about the secret, as in PASSWORD_STORE_DIR.
	settingWords = " FILE FILES FILENAME PATH DIR DIRECTORY FOLDER HOME LOCATION SOCK SOCKET URL URI ENDPOINT HOST PORT ADDR ADDRESS DOMAIN " +
		"SERVER REGION NAMESPACE BUCKET STORE STORAGE VAULT BACKEND PROVIDER MANAGER ENGINE DRIVER SOURCE HELPER COMMAND CMD PROGRAM " +
		"TYPE KIND MODE METHOD SCHEME STRATEGY POLICY FORMAT ENCODING ALGORITHM ALGO ALG HASHER VERSION PREFIX SUFFIX PATTERN REGEX " +
		"FIELD PARAM HEADER LABEL ALIAS VAR PROMPT ISSUER AUDIENCE SCOPE SCOPES USER USERNAME OWNER LENGTH LEN SIZE BITS COUNT LIMIT " +
		"BUDGET USAGE RATE RATIO THRESHOLD ROUNDS MAX MIN TTL TIMEOUT EXPIRY EXPIRES EXPIRATION LIFETIME AGE INTERVAL DURATION " +
		"ROTATION SECONDS MS DAYS ENABLED DISABLED REQUIRED AUTHENTICATION CHECKING SCANNING DETECTION LAYOUT BINDINGS "

	settingValues = " enabled disabled required optional default undefined "
	rootFolders   = " home Users root etc run var tmp opt usr srv mnt media data app work workspace workspaces " +
		"secrets private Volumes dev nix builds github "
	fileExtensions = " .pem .key .pub .crt .p8 .p12 .pfx .jks .keystore .gpg .asc .json .yaml .yml .toml .txt .env "
)

// minRandomLength is the shortest value that is taken for a generated one.
const minRandomLength = 16

// issuedPrefixes start the credentials of well-known services, whatever the variable is called.
var issuedPrefixes = []string{
	"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-", "sk_live_", "rk_live_",
}

func listed(list, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(list, " "+word+" ")
}

// evidence says what a value must be like to be a secret under some name.
type evidence int

const (
	noValue evidence = iota
	// randomValue is a generated one, as under "key" or "TOKEN_SERVER".
	randomValue
	// unusualValue is any but a plain word or a number, as under "REDISCLI_AUTH".
	unusualValue
	// textValue is any but a number, as under "TOKEN_REFRESH".
	textValue
	anyValue
)

// IsSecretName reports whether an input or variable is a secret by its name alone.
func IsSecretName(name string) bool { return judgeName(name) >= textValue }

// LooksSecret reports whether the whole of a value that nobody declared secret must be treated as one.
func LooksSecret(name, value string) bool {
	if len(value) < MinLength {
		return false
	}
	if isIssuedCredential(value) || isWebhook(name, value) || isBareKey(name, value) {
		return true
	}
	needed := judgeName(name)
	if needed == noValue || isPath(value) || listed(settingValues, strings.ToLower(value)) {
		return false
	}
	switch needed {
	case randomValue:
		return looksRandom(value)
	case unusualValue:
		return !IsWord(value) && !isNumber(value)
	case textValue:
		return !isNumber(value)
	}
	return true
}

// IsFormerSecret reports whether version 0.11 took a variable for a secret that is no longer taken for one.
// The runs that it stored hold markers for such variables.
func IsFormerSecret(name, value string) bool {
	upper := strings.ToUpper(name)
	starts := func(prefix string) bool { return strings.HasPrefix(upper, prefix) }
	wasSecret := strings.Contains(upper, "_SECRET_") || slices.ContainsFunc([]string{"SECRET_", "API_KEY", "PASSWORD", "TOKEN"}, starts) ||
		hasAnySuffix(upper, "TOKEN", "SECRET", "PASSWORD", "API_KEY", "PRIVATE_KEY")
	return wasSecret && (!IsSecretName(name) || isPath(value)) && !HoldsSecret(name, value)
}

// judgeName returns the verdict on the word of a name that points most strongly to a secret.
func judgeName(name string) evidence {
	words := nameWords(name)
	if len(words) == 0 || listed(switchWords, words[0]) {
		return noValue
	}
	if strings.HasSuffix(strings.ToUpper(name), "SECRET_ID") && (slices.Contains(words, "VAULT") || slices.Contains(words, "APPROLE")) {
		return anyValue // Vault's secret ID is the password of a role.
	}
	if name == "BW_SESSION" || strings.HasPrefix(name, "OP_SESSION_") {
		return anyValue // These unlock the vaults of Bitwarden and 1Password.
	}
	verdict := noValue
	for i := range words {
		verdict = max(verdict, judgeWord(words, i))
	}
	return verdict
}

func judgeWord(words []string, at int) evidence {
	word, after := words[at], words[at+1:]
	verdict := noValue
	switch {
	case hasAnySuffix(word, "PASSWORD", "PASSWD", "PASSPHRASE"):
		verdict = anyValue
	case listed(secretWords, word) || hasAnySuffix(word, "TOKEN", "SECRET", "APIKEY"):
		verdict = anyValue
		if word == "TOKEN" && len(after) > 0 {
			verdict = textValue // Tokens are also counted.
		}
	case at > 0 && listed(harmlessQualifiers, words[at-1]):
	case listed(qualifiedWords, word) && at > 0:
		verdict = anyValue
	case listed(doubtfulWords, word) && at > 0 && len(after) == 0:
		verdict = unusualValue
	case listed(qualifiedWords, word) || listed(doubtfulWords, word):
		verdict = randomValue
	}
	for _, later := range after {
		if verdict == noValue || listed(identifierWords, later) {
			return noValue
		}
		if listed(settingWords, later) {
			verdict = randomValue
		}
	}
	return verdict
}

func hasAnySuffix(word string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

// nameWords splits db_password2 or dbPassword into upper-case words. A number at the end of a word is left out, but for S3.
func nameWords(name string) (words []string) {
	var spaced strings.Builder
	previous := ' '
	for _, letter := range name {
		if unicode.IsUpper(letter) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToUpper(letter))
		previous = letter
	}
	for word := range strings.FieldsFuncSeq(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if word != "S3" {
			word = strings.TrimRight(word, digits)
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// SameName reports whether two names differ at most in letter case, in "-" for "_", and in the dashes of a flag.
func SameName(a, b string) bool { return FoldName(a) == FoldName(b) }

// FoldName returns the spelling that is shared by all names that SameName takes for the same.
func FoldName(name string) string { return VariableFor(strings.TrimLeft(name, "-")) }

const digits = "0123456789"
