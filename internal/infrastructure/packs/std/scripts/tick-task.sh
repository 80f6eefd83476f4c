# Ticks the first open task whose text is in the variable task.
set -eu
ticked=$(mktemp)
awk '
  { text = $0; sub(/^\357\273\277/, "", text); sub(/[ \t\r]+$/, "", text) }
  text ~ /^[ \t]*(```|~~~)/ { fenced = !fenced }
  !done && !fenced && sub(/^[ \t]*([-*+]|[0-9]+[.)]) +\[ \][ \t]*/, "", text) && text == ENVIRON["task"] { sub(/\[ \]/, "[x]"); done = 1 }
  { print }
' < "{{.inputs.file}}" > "$ticked"
cat "$ticked" > "{{.inputs.file}}"
rm "$ticked"
