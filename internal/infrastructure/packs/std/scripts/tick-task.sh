# Ticks the first open task whose text is in the variable task. It fails if the list no longer has that task.
set -eu
ticked=$(mktemp)
trap 'rm -f "$ticked"' EXIT
awk '
  { text = $0; sub(/^\357\273\277/, "", text); sub(/[ \t\r]+$/, "", text) }
  fence { if (text ~ "^[ \t]*" fence "+$") fence = ""; print; next }
  text ~ /^[ \t]*(```+[^`]*$|~~~)/ { match(text, /`+|~+/); fence = substr(text, RSTART, RLENGTH) }
  { open = text ~ /^[^[]*\[ \]/ }
  sub(/^[ \t]*([-*+]|[0-9]+[.)]) +\[[ xX]\][ \t]*/, "", text) && text == ENVIRON["task"] "" {
    found = 1
    if (open && !done) { sub(/\[ \]/, "[x]"); done = 1 }
  }
  { print }
  END { if (!found) { print "The task is committed, but its line in the list has changed. Tick it by hand and run the list again: " ENVIRON["task"] > "/dev/stderr"; exit 1 } }
' < "{{.inputs.file}}" > "$ticked"
cat "$ticked" > "{{.inputs.file}}"
