#!/bin/sh
got=$(sh greet.sh Ada)
if [ "$got" != "Hello, Ada!" ]; then
  echo "FAIL greets by name: got '$got', want 'Hello, Ada!'"
  exit 1
fi
echo "ok   greets by name"
