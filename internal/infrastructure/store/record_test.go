package store

import (
	"bytes"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

func TestAnUpdateComesBackWithAllItsFields(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, func(t *rapid.T) {
		update := rapid.Make[run.AgentUpdate]().Draw(t, "update")
		update.Raw = []byte(domain.Format([]domain.Value{rapid.String().Draw(t, "raw")}))
		update.Replaces = false // It is not stored.
		event := run.Event{
			Kind: run.AgentUpdated, Time: time.Unix(0, rapid.Int64().Draw(t, "time")).UTC(), Path: run.Path(rapid.String().Draw(t, "path")), Update: &update,
		}
		var line bytes.Buffer
		require.NoError(t, appendRecord(&line, record{Event: event}))
		require.Equal(t, line.Len()-1, bytes.IndexByte(line.Bytes(), '\n'))
		read, err := decodeEvent(line.Bytes(), false)
		require.NoError(t, err)
		require.Equal(t, event, read)
	})
}
