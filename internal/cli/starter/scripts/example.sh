#!/bin/sh
# Prints how many entries the working directory has.
ls -A | wc -l
