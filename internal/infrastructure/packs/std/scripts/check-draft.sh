# Validates and tests the draft in a project of its own. The argument is the awf program.
set -eu
awf=$1
refuse() { echo "$1" >&2; exit 1; }

set -- awf-draft/workflows/*.yaml
[ $# = 1 ] && [ -f "$1" ] || refuse 'Write exactly one workflow, as awf-draft/workflows/NAME.yaml.'
name=$(basename "$1" .yaml)
[ -f "awf-draft/tests/$name.yaml" ] || refuse "Write its test as awf-draft/tests/$name.yaml."
for taken in ".awf/workflows/$name.yaml" ".awf/workflows/$name.yml" ".awf/tests/$name.yaml"; do
  [ ! -e "$taken" ] || refuse "$taken exists. Choose another name."
done
# Nobody has reviewed the draft yet, so its test may run no step for real.
if grep -Eq "(^|[-{,?])[[:space:]]*[\"']?real[\"']?[[:space:]]*(:|\$)" "awf-draft/tests/$name.yaml"; then
  refuse 'The test may not have the key real. Stub every step.'
fi

project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
mkdir -p "$project/.awf/workflows" "$project/.awf/tests"
cp "awf-draft/workflows/$name.yaml" "$project/.awf/workflows/"
cp "awf-draft/tests/$name.yaml" "$project/.awf/tests/"
cd "$project"
mkdir config
echo 'default_agent: mock' > config/config.yaml
export AWF_CONFIG_HOME="$project/config"
"$awf" validate --strict ".awf/workflows/$name.yaml"
"$awf" test
