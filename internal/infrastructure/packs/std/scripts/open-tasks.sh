# Prints the text of each task without a tick, one a line. A file with no task at all is an error.
awk '
  NR == 1 { sub(/^\357\273\277/, "") }
  fence { if ($0 ~ "^[ \t]*" fence "+[ \t\r]*$") fence = ""; next }
  /^[ \t]*(```+[^`]*$|~~~)/ { match($0, /`+|~+/); fence = substr($0, RSTART, RLENGTH); next }
  /^[ \t]*([-*+]|[0-9]+[.)]) +\[[ xX]\]/ { found = 1 }
  sub(/^[ \t]*([-*+]|[0-9]+[.)]) +\[ \][ \t]*/, "") { sub(/[ \t\r]+$/, ""); if ($0 != "") print }
  END { if (!found) { print "The file has no task. Write each on a line that starts with - [ ]" > "/dev/stderr"; exit 1 } }
' < "{{.inputs.file}}"
