# Prints how the files differ from where this branch left the input base, new files included.
# It works on a copy of the index, so that the user's own stays as it is.
set -eu
start=$(git merge-base --end-of-options "{{.inputs.base}}" HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -p "$(git rev-parse --git-path index)" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index"
git add --intent-to-add .
git diff --no-color --no-ext-diff --relative "$start" -- . ':!.awf/workflow-packs' ':!.awf/workflow.schema.json'
