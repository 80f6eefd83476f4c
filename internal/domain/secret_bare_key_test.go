package domain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABareKeyIsASecretWhereAnAddressOrANameIsNot(t *testing.T) {
	assert.True(t, LooksSecret("SENTRY_DSN", "9f8e7d6c5b4a39281706"))
	assert.True(t, LooksSecret("AZURE_STORAGE_CONNECTION_STRING", "bWFkZS11cC/rZXk5+OTk5OQ=="))
	assert.True(t, LooksSecret("SECRET_ID", "11111111-2222-3333-4444-5555aaaa6666"))
	assert.False(t, LooksSecret("SECRET_ID", "production/database"))
	assert.False(t, LooksSecret("DB_DSN", "host=db1 port=5432 dbname=app"))
}
