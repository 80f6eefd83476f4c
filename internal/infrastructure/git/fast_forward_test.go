package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/ports"
)

func (s *scratchRepository) fastForward(change ports.Change) bool {
	s.t.Helper()
	forwarded, err := s.Repository.(*Repository).fastForward(s.t.Context(), change)
	require.NoError(s.t, err)
	return forwarded
}

func TestFastForwardMakesEveryKindOfEdit(t *testing.T) {
	s := newScratchRepository(t, someFiles+`echo 'crlf eol=crlf' > .gitattributes; git add .; git commit -qm first
		echo staged >> a; git add a; chmod 600 a`)
	original, state := s.sh(listFiles), s.sh(listState)
	change := s.change(`echo more >> a; mv moved 'renamed é'; printf '\0\2' > binary; chmod +x tool; ln -sf tool link
		printf 'y\r\n' >> crlf; rm -r dir; mkdir -p new/dir; echo x > "new/dir/$(printf 'two\nlines\t*')"`)
	edited := s.sh(listFiles)

	require.True(t, s.fastForward(change.Reversed()))
	assert.Equal(t, original, s.sh(listFiles))
	require.True(t, s.fastForward(change))
	assert.Equal(t, edited, s.sh(listFiles))
	assert.Equal(t, "a\n", s.sh("find a -perm 600"))
	assert.Equal(t, state, s.sh(listState))
}

func TestFastForwardWritesNothingOverAnEdit(t *testing.T) {
	edits := map[string]string{
		"edited":              "echo mine >> a",
		"edited and hidden":   "git update-index --assume-unchanged a; echo mine >> a",
		"renamed":             "mv a b",
		"made executable":     "chmod +x a",
		"edited, to delete":   "echo mine >> file",
		"ignored, in the way": "echo new > .git/info/exclude; mkdir new; echo mine > new/x",
		"an ignored link":     "echo new > .git/info/exclude; ln -s dir new; rm dir/x",
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			s := newScratchRepository(t, someFiles+"git add .; git commit -qm first; mkdir -p .git/info")
			change := s.change("echo more >> a; echo more >> tool; rm file; mkdir new; echo x > new/x")
			files := s.sh("git checkout -q .; rm -r new; " + edit + "; " + listFiles)
			assert.False(t, s.fastForward(change))
			assert.Equal(t, files, s.sh(listFiles))
		})
	}
}
