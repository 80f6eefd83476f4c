package credential_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain/credential"
)

func TestABareKeyIsASecretWhereAnAddressOrANameIsNot(t *testing.T) {
	assert.True(t, credential.LooksSecret("SENTRY_DSN", "9f8e7d6c5b4a39281706"))
	assert.True(t, credential.LooksSecret("AZURE_STORAGE_CONNECTION_STRING", "bWFkZS11cC/rZXk5+OTk5OQ=="))
	assert.True(t, credential.LooksSecret("SECRET_ID", "11111111-2222-3333-4444-5555aaaa6666"))
	assert.False(t, credential.LooksSecret("SECRET_ID", "production/database"))
	assert.False(t, credential.LooksSecret("DB_DSN", "host=db1 port=5432 dbname=app"))
}
