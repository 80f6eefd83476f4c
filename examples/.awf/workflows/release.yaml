name: release
description: Write release notes, pack the sources and tag a version
inputs:
  - name: version
    description: The version to release, such as 1.4.0
    type: string
    required: true
    validation: {pattern: '^\d+\.\d+(\.\d+)?(-[0-9A-Za-z.]+)?$'}
states:
  initial: check
  check:
    type: step
    description: Make sure that all is committed and the version is new
    command: |
      set -e
      git rev-parse --verify HEAD > /dev/null
      if ! git diff --quiet HEAD; then
        echo "Commit or stash your changes first." >&2
        exit 1
      fi
      if git show-ref --quiet --tags "v{{.inputs.version}}"; then
        echo "v{{.inputs.version}} is already released." >&2
        exit 1
      fi
    on_success: notes
  notes:
    type: step
    description: List the commits since the last tag
    command: |
      last=$(git describe --tags --abbrev=0 2> /dev/null)
      git log --no-merges --format='- %s' "${last:+$last..}HEAD"
    on_success: pack
  pack:
    type: step
    description: Archive the sources
    command: |
      set -e
      mkdir -p dist
      git archive --output "dist/source-{{.inputs.version}}.tar.gz" HEAD
    on_success: tag
  tag:
    type: step
    description: Tag the commit, with the notes as its message
    approve: "Tag this commit as v{{.inputs.version}}?"
    command: |
      git tag --annotate --file - "v{{.inputs.version}}" <<END
      Version {{.inputs.version}}

      {{.states.notes.Output}}
      END
    on_success: done
  done:
    type: terminal
    message: "Tagged v{{.inputs.version}}. Publish it with: git push origin v{{.inputs.version}}"
