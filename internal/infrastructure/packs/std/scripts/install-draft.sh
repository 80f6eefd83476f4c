# Moves the draft into .awf, and prints the workflow's name. It replaces no file.
set -eu
set -- awf-draft/workflows/*.yaml
name=$(basename "$1" .yaml)
for kind in workflows tests; do
  if [ -e ".awf/$kind/$name.yaml" ]; then echo ".awf/$kind/$name.yaml exists." >&2; exit 1; fi
done
mkdir -p .awf/workflows .awf/tests
mv "awf-draft/workflows/$name.yaml" .awf/workflows/
mv "awf-draft/tests/$name.yaml" .awf/tests/
rmdir awf-draft/workflows awf-draft/tests awf-draft || true
echo "$name"
