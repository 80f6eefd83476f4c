#!/bin/sh
[ "$(sh bye.sh Ada)" = "Goodbye, Ada!" ] && echo "ok   says goodbye"
