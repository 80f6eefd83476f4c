package secret

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

func maskedEntry(entry string) string { return Set{}.WithEnvironment([]string{entry}).Mask(entry) }

func TestAVariableNamedLikeACredentialIsMasked(t *testing.T) {
	for name := range strings.FieldsSeq(`STRIPE_KEY RAILS_MASTER_KEY DB_PASS MYSQL_PWD GITHUB_PAT GPG_PASSPHRASE DB_PASSWORD_PROD
		GITHUB_TOKEN_RO OPENAI_API_KEY_2 PGPASSWORD SSHPASS SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN NGROK_AUTHTOKEN
		AZURE_STORAGE_KEY AZURE_CLIENT_SECRET DD_APP_KEY SMTP_PASS RABBITMQ_DEFAULT_PASS LDAP_BIND_PW TF_VAR_db_password HF_TOKEN
		CARGO_REGISTRY_TOKEN npm_config__authToken ORG_GRADLE_PROJECT_signingKey NEW_RELIC_LICENSE_KEY SUPABASE_SERVICE_ROLE_KEY
		VAULT_SECRET_ID KEYSTORE_PASSWORD KEY_PASSWORD MAILGUN_APIKEY DOCKER_CREDS GOOGLE_CREDENTIALS WALLET_MNEMONIC TS_AUTHKEY
		Password1 token_a secret_x API_KEY2 clientSecret db-passwd AZURE_DEVOPS_EXT_PAT ENCRYPTION_KEY_OLD FILE_SERVER_PASSWORD
		TF_TOKEN_app_terraform_io CACHE_PASSWORD PUBLIC_API_TOKEN`) {
		for _, value := range []string{"made-up", "Xk3/pQ9+zz!w(7)", "/Xk3pQ9zzw7/Ab", "two words"} {
			assert.Equal(t, name+"=***{"+name+"}", maskedEntry(name+"="+value))
		}
	}
}

func TestACredentialIsFoundByItsValue(t *testing.T) {
	for entry, credential := range map[string]string{
		"DB_PASSWORD=83920174":                                            "83920174",
		"DB_PASS_PROD=83920174":                                           "83920174",
		"API_TOKEN=8392017455":                                            "8392017455",
		"REDISCLI_AUTH=madeup77":                                          "madeup77",
		"KEY=9f8e7d6c5b4a39281706":                                        "9f8e7d6c",
		"API_KEY_SERVER=9f8e7d6c5b4a39281706":                             "9f8e7d6c",
		"AUTH_HEADER=Bearer 9f8e7d6c5b4a39281706":                         "9f8e7d6c",
		"GH=ghp_madeupmadeupmadeup":                                       "madeup",
		"DEPLOY=-----BEGIN PRIVATE KEY-----\nmadeup77\n":                  "madeup77",
		"SLACK_WEBHOOK_URL=https://example.com/T0/9f8e7d6c5b4a39281706":   "9f8e7d6c",
		"DATABASE_URL=postgres://app:madeup77@db:5432/app":                "madeup77",
		"DATABASE_URL=postgres://app:made@up/77@db/app":                   "made@up",
		"DATABASE_URL=postgres://app:mad/eup77@db/app":                    "eup77",
		"DATABASE_URL=mysql://root:abc@db/app":                            "abc",
		"REDIS_URL=redis://:madeup77@cache":                               "madeup77",
		"HTTPS_PROXY=http://me:made%40up77@proxy:3128":                    "up77",
		"http_proxy=me:madeup77@proxy:3128":                               "madeup77",
		"MYSQL_DSN=app:madeup77@tcp(db:3306)/app":                         "madeup77",
		"GOPROXY=https://a.example,https://me:madeup77@b.example,direct":  "madeup77",
		"SENTRY_DSN=https://9f8e7d6c5b4a39281706@example.com/1":           "9f8e7d6c",
		"JDBC=jdbc:postgresql://db/app?user=app&password=madeup77":        "madeup77",
		"CONNECTION=Server=db;User Id=sa;Pwd=madeup77;":                   "madeup77",
		"STORAGE=AccountName=x;AccountKey=madeup77==;EndpointSuffix=core": "madeup77",
		"BW_SESSION=madeup77==":                                           "madeup77",
		"OP_SESSION_team=madeup77":                                        "madeup77",
		"DATABASE=app:madeup77@tcp(db:3306)/app":                          "madeup77",
		`CONFIG={"db": [{"password": "madeup77"}]}`:                       "madeup77",
		"OTLP_HEADERS=Authorization=Bearer madeup77madeup77,a=b":          "madeup77",
		"JAVA_OPTS=-Xmx1g -Ddb.password=madeup77":                         "madeup77",
	} {
		assert.NotContains(t, maskedEntry(entry), credential)
	}
	secrets := Set{}.WithEnvironment([]string{"A=http://me:made%40up77@proxy", "B=postgres://postgres:postgres@db"})
	assert.Equal(t, "http://me:***{A.password}@proxy ***{A.password_2} postgres://***{B.password}@db postgres:16",
		secrets.Mask("http://me:made%40up77@proxy made@up77 postgres://postgres:postgres@db postgres:16"))
}

func TestSettingsAndPathsAreNoSecrets(t *testing.T) {
	for entry := range strings.FieldsSeq(`TOKENIZERS_PARALLELISM=disabled SECRET_BACKEND=production PASSWORD_STORE_DIR=/x/.password-store
		MAX_TOKENS=100000 PWD=/x/project OLDPWD=/x/project PWD=/x/9f8e7d6c5b4a39281706 SSH_KEY_PATH=keys/deploy PUBLIC_KEY=9f8e7d6c5b4a39281706
		SSH_AUTH_SOCK=/x/agent.1 GIT_ASKPASS=helper.sh SSH_KEY=~/.ssh/id_ed25519 TLS_KEY=certs/server.key SIGNING_KEY=/etc/keys/signing
		GOOGLE_APPLICATION_CREDENTIALS=/x/account.json POSTGRES_PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.com/token
		TOKEN_LIMIT=1000000 token_ratio=-0.12345 TOKEN_REFRESH_SKEW=300000 CLAUDE_CODE_MAX_OUTPUT_TOKENS=128000 SECRET_NAME=database
		AWS_ACCESS_KEY_ID=MADEUP0123456789MADE KMS_KEY_ARN=arn:aws:kms:eu CACHE_KEY=linux-9f8e7d6c5b4a39281706 issue_key=PROJ-1234
		key=PROJ-1234 S3_KEY=reports/2026 SORT_KEY=created SONAR_PROJECT_KEY=org_app GIT_CONFIG_KEY_0=credential.helper KEYBOARD=dvorak
		AUTH_PROVIDER=github AUTH_SERVICE=login-2 USE_TOKEN=always PASSWORD_MIN_LENGTH=123456 KEY_VAULT_NAME=shared TOKEN_TYPE=Bearer
		JWT_ALGORITHM=HS256x COOKIE_DOMAIN=example.com BYPASS=staging COMPASS=northwest PATH=/x/bin secretary=someone token=abcde
		PASSWORD_AUTH=disabled PYTHON_KEYRING_BACKEND=keyring.null AUTHOR=someone CREDENTIAL_HELPER=osxkeychain NEXTAUTH_URL=https://example.com
		DATABASE_URL=postgres://app@db:5432/app REMOTE=ssh://git@example.com:22/app REPO_URL=git@example.com:me/app.git
		IMAGE=node:22-slim@sha256:9f8e7d6c PACKAGE_URL=https://example.com:8443/@scope/name PAGE=https://example.com/?sort_key=created
		WEBHOOK_URL=https://example.com/hooks/build LS_COLORS=rs=0:di=01;34:ln=01;36`) {
		assert.Equal(t, entry, maskedEntry(entry))
	}
}

func TestASecretIsMaskedAsOtherProgramsPrintIt(t *testing.T) {
	const value = "Xk3/pQ9+zz!w(7)"
	secrets := Set{}.With("K", value)
	for text, want := range map[string]string{
		`Xk3/pQ9+zz\!w\(7\)`:                           "***{K:bash}",
		"Xk3/pQ9%2Bzz%21w%287%29":                      "***{K:url-slash}",
		"Xk3%2FpQ9%2Bzz!w(7)":                          "***{K:url-component}",
		"Xk3%2fpQ9%2bzz%21w%287%29":                    "***{K:url-lower}",
		`Xk3\/pQ9+zz!w(7)`:                             "***{K:json-slash}",
		"Xk3/\x1b[01;31m\x1b[KpQ9\x1b[m\x1b[K+zz!w(7)": "***{K:first4}\x1b[01;31m\x1b[K***{K:from4:first3}\x1b[m\x1b[K***{K:from7}",
	} {
		assert.Equal(t, want, secrets.Mask(text))
		assert.Equal(t, text, secrets.Reveal(want, nil))
	}
	for _, before := range []string{"", "a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + value + "\n"))
		masked := secrets.Mask(encoded)
		assert.LessOrEqual(t, len(markers.ReplaceAllString(masked, "")), len(encoded)-19, masked)
		assert.Equal(t, encoded, secrets.Reveal(masked, nil))
	}
}

func TestASecretOutsideASCIIIsMaskedAsEscapedBytes(t *testing.T) {
	secrets := Set{}.With("K", "it's café")
	assert.Equal(t, `$'***{K:octal}' b'***{K:bytes}'`, secrets.Mask(`$'it\'s caf\303\251' b'it\'s caf\xc3\xa9'`))
}

func TestTheItemsOfASecretAreSecrets(t *testing.T) {
	for _, value := range []domain.Value{[]domain.Value{"first-1", "second-2"}, `["first-1", "second-2"]`, "first-1, second-2", `{"a": "first-1", "b": ["second-2"], "c": "plain"}`} {
		secrets := Set{}.WithInputs([]workflow.Input{{Name: "list", Secret: true}}, domain.Values{"LIST": value})
		assert.Equal(t, "***{inputs.LIST:item1} ***{inputs.LIST:item2} plain", secrets.Mask("first-1 second-2 plain"))
	}
}
